from railwright.lab.cli import app

app(prog_name="python -m railwright.lab")
