"""The files that `ragquartet init` starts a project with."""

from importlib.resources import files


def starter_text(name: str) -> str:
    return files(__package__).joinpath(f"{name}.txt").read_text("utf-8")
