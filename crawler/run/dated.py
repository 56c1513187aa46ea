"""Dated file names hold the day's latest run; any other run's file bears its run id."""

from pathlib import Path

from crawler.errors import is_held
from crawler.formats.compressed import stored_forms
from crawler.formats.files import move
from crawler.formats.folder import Folder
from crawler.run.run import Run
from crawler.store.runs import RunStatus
from crawler.store.state import Store


def claim(run: Run, name: str, path: Path) -> Path:
    """Return the path for the output `name`, moving aside an earlier run's file at `path`."""
    key = _key(run.folder, path)
    owner = run.store.key_value.get(key)
    if owner and owner["number"] > run.state.number:
        path = _aside(path, run.id)
    elif owner is None or owner["run_id"] != run.id:
        if not stored_forms(path) or _move_aside(
            run, path, owner["run_id"] if owner else f"before-{run.id}"
        ):
            run.store.key_value.set(key, {"run_id": run.id, "number": run.state.number})
        else:
            held, path = path, _aside(path, run.id)
            run.result(
                name, f"{held.name} is open in another program, so this run's is {path.name}."
            )
    run.output(name, path)
    return path


def run_number(folder: Folder, store: Store, path: Path) -> int:
    """Return the number of the run that holds a dated name, or 0."""
    owner = store.key_value.get(_key(folder, path))
    return int(owner["number"]) if owner else 0


def _key(folder: Folder, path: Path) -> str:
    return f"dated/{folder.relative(path)}"


def _aside(path: Path, run_id: str) -> Path:
    return path.with_name(f"{path.stem}.{run_id}{path.suffix}")


def _move_aside(run: Run, path: Path, owner_id: str) -> bool:
    """Move the file to its owner's name. Return False if another program holds it in place."""
    aside = _aside(path, owner_id)
    _rename_output(run, owner_id, path, aside)  # first, so that a kill leaves a move to repeat
    try:
        for form in stored_forms(path):
            move(form, aside.with_name(aside.name + form.name.removeprefix(path.name)))
    except OSError as error:
        _rename_output(run, owner_id, aside, path)
        if is_held(error):
            return False
        raise
    return True


def _rename_output(run: Run, owner_id: str, old: Path, new: Path) -> None:
    state = run.store.runs.get(owner_id)
    if state and state.status is not RunStatus.RUNNING:
        owner = Run(run.project, run.store, state)
        for name, named in state.outputs.items():
            if named == run.folder.relative(old):
                owner.output(name, new)
        owner.save()
