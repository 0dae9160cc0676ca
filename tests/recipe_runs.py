"""Running a recipe at a tiny size, and reading its results.

At this size a recipe's time is mostly that of starting its commands, so the way to a faster test is fewer sets.
"""

import sys

from helpers import command, rows, steps

# In place of a large network, which would learn nothing in a few seconds.
TINY_CONFORMER = """
--network=conformer
--set=width=32
--set=layers=1
--set=filters=8
--objective=mmi
--mmi-from=0.8
--learning-rate=0.01
--batch-frames=500
--made-up-share=0
--patience=1
"""


def local_script(module, *words, **options):
    return command(sys.executable, "-m", f"local.{module}", *words, **options)


def copy_recipe(name, folder):
    steps("recipe", name, folder)
    return folder


def run_recipe(recipe, *options, **keywords):
    """With one job: each further one costs the start of a process in every step."""
    return command(recipe / "run.sh", "--nj", 1, *options, **keywords)


def result_rows(recipe):
    return rows(recipe / "exp/report/results.csv")


def error_rates(recipe, set_name):
    """By system."""
    return {row["system"]: float(row["wer"]) for row in result_rows(recipe) if row["set"] == set_name}


def sets_tuned_on_themselves(recipe):
    return {row["set"] for row in result_rows(recipe) if row["tuned_on"] != "dev"}


def best_hypotheses(decode):
    """The file of the words that a decode's published error rate is for."""
    _, weight, penalty = (decode / "scoring_kaldi/best_wer").read_text().split()[-1].rpartition("/")[2].split("_")
    return decode / f"scoring_kaldi/penalty_{penalty}/{weight}.txt"
