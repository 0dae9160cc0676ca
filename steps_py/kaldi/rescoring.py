"""Kaldi's commands that exchange the language model of lattices."""

from pathlib import Path

from steps_py.kaldi.programs import Command, flags, reading

CONST_ARPA = "G.carpa"
_STREAM = "ark:-"


def rescoring_commands(old: Path, new: Path, backoff_label: int, already_rescored: bool = False) -> list[Command]:
    """A pipeline from lattices on standard input to lattices on standard output.

    `old` and `new` are each a lang directory's G.fst or G.carpa, and `backoff_label` is the number of the word #0.
    """
    if already_rescored:
        negate = ["lattice-scale", "--lm-scale=-1", _STREAM, _STREAM]
        take_out = [negate, *_add_exact_costs(old, backoff_label), negate]
    else:
        # The search may back off even where the n-gram exists, so what it paid is the cheapest path of any kind.
        acceptor = reading(["fstrmsymbols", reading(["echo", backoff_label]), old])
        take_out = [["lattice-lmrescore", "--lm-scale=-1", _STREAM, acceptor, _STREAM]]
    return [*take_out, *_add_exact_costs(new, backoff_label)]


def _add_exact_costs(grammar: Path, backoff_label: int) -> list[Command]:
    """Back off only where the model has no longer n-gram, as the ARPA format defines."""
    if grammar.name == CONST_ARPA:
        return [["lattice-lmrescore-const-arpa", _STREAM, grammar, _STREAM]]
    return [
        ["lattice-compose", *flags(phi_label=backoff_label), _STREAM, grammar, _STREAM],
        ["lattice-determinize", _STREAM, _STREAM],
    ]
