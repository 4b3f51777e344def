from recall.cli.main import run

run()
