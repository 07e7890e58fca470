"""How the other processes get a copy of the leader's run, and train along with it."""

from dataclasses import replace

from spacy import util

from ...util.configs import config_text, parse_config
from ..examples import read_examples
from ..setup import device_settings, restore_pipe
from ..trainer.loop import training_settings
from ..trainer.steps import Run, take_steps
from .team import Team


def invite(run: Run) -> None:
    """Send the followers all but the examples, which they read themselves."""
    if run.team.size > 1:
        fields = vars(replace(run, train=[], dev=[]))
        rest = {name: value for name, value in fields.items() if name not in ("nlp", "team")}
        data = run.nlp.to_bytes(exclude=["config"])  # that one lacks the paths
        run.team.from_leader((config_text(run.nlp.config), data, rest))


def follow(team: Team) -> None:
    with team.together():
        run = _copy_run(team)
        settings = training_settings(run)
    for _ in take_steps(run, settings):
        pass


def _copy_run(team: Team) -> Run:
    text, data, fields = team.from_leader()
    state = fields["state"]
    settings = device_settings(parse_config(text), state["shares"], state["options"]["overrides"])
    settings["paths.train"] = str(fields["source"])
    nlp = util.load_model_from_config(parse_config(text, settings)).from_bytes(data)
    run = Run(nlp, team=team, **fields)
    restore_pipe(nlp, state)
    util.fix_random_seed((state["options"]["seed"] + team.rank) % 2**32)
    if run.stream is None:
        run.train = read_examples(nlp, "train")
    return run
