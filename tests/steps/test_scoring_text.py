import gzip

from helpers import steps, write

from steps_py.steps.scoring.result import FILE, read_result


def scored(folder, reference, hypothesis, *options):
    words = ["<eps>", *dict.fromkeys(hypothesis.split())]
    lang = write(folder / "lang", words_txt="".join(f"{word} {number}\n" for number, word in enumerate(words)))
    data = write(folder / "data", utt2spk="u s\n", text=f"u {reference}\n")
    arcs = [f"{state} {state + 1} {words.index(word)} 0,0,\n" for state, word in enumerate(hypothesis.split())]
    decode = write(folder / "decode", num_jobs="1\n")
    (decode / "lat.1.gz").write_bytes(gzip.compress(f"u\n{''.join(arcs)}{len(arcs)} 0,0,\n\n".encode()))
    return steps("score", "--nj", 1, *options, data, lang, decode), read_result(decode / FILE)


def test_punctuation_and_tags_are_no_errors(tmp_path):
    reference = "“We sail,” [door slam] he said—twice."
    _, result = scored(tmp_path, reference, "we <NOISE> sail he said once", "--ignore-words", "<noise>")
    assert (result.rate.errors, result.rate.words, result.character_rate) == (1, 5, None)


def test_character_errors_do_not_depend_on_where_words_end(tmp_path):
    output, result = scored(tmp_path, "今 天下 雨 Ok", "今天 下雪 okay", "--cer")
    assert (result.character_rate.errors, result.character_rate.words) == (3, 6)
    assert "%CER 50.00 [ 3 / 6 ]" in output
    assert (tmp_path / "decode/scoring_kaldi/best_cer").read_text() == "%CER 50.00 [ 3 / 6, 2 ins, 0 del, 1 sub ]\n"
