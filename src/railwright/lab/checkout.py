"""Points a checkout's inventories/lab at the default lab, so that a bare `ansible-playbook site.yml` reaches it."""

from pathlib import Path

INVENTORY = Path(__file__).resolve().parents[3] / "inventories/lab"
# Git ignores these links.
ENTRIES = ("hosts.yml", "group_vars")


def link_inventory(inventory: Path) -> bool:
    """False if Railwright was not installed from a checkout."""
    if not (INVENTORY / "README.md").exists():
        return False
    for name in ENTRIES:
        if (INVENTORY / name).is_symlink():
            (INVENTORY / name).unlink()
        (INVENTORY / name).symlink_to(inventory / name)
    return True


def unlink_inventory(inventory: Path) -> None:
    for name in ENTRIES:
        if (INVENTORY / name).is_symlink() and (INVENTORY / name).readlink() == inventory / name:
            (INVENTORY / name).unlink()
