import pytest

from steps_py.errors import UserError
from steps_py.kaldi.chain import Stage, check_same_features


def streams(*sizes):
    return [Stage("mfcc", {"num_ceps": size}) for size in sizes]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (streams(10, 13), "--num-ceps 13 against 10 in stream 1"),
        (streams(13, 10), "--num-ceps 13 against 10 in stream 2"),
        (streams(13), "--type mfcc,mfcc against mfcc"),
    ],
)
def test_a_mismatch_in_any_stream_is_named(other, message):
    check_same_features(streams(13, 13), "a", streams(13, 13), "b")
    with pytest.raises(UserError, match=message):
        check_same_features(streams(13, 13), "a", other, "b")
