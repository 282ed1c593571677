import subprocess
import sys
import zipfile

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup

PROGRAM = """
import sys
sys.path.insert(0, sys.argv[1])
import startup
sys.addaudithook(lambda event, details: event == "compile" and print(details[1]))
import package.module
print(package.__file__, package.module.__file__)
"""


def test_each_file_of_a_zip_is_compiled_once_and_keeps_its_name(tmp_path):
    payload = tmp_path / "payload.zip"
    with zipfile.ZipFile(payload, "w") as archive:
        archive.write(startup.__file__, "startup.py")
        archive.writestr("package/__init__.py", "")
        archive.writestr("package/module.py", "")
    output = subprocess.check_output([sys.executable, "-I", "-c", PROGRAM, payload], text=True)
    assert output.split() == [f"{payload}/package/__init__.py", f"{payload}/package/module.py"] * 2
