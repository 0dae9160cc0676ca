"""Random back-off models, and the definition of their probabilities."""

import itertools
import math
import subprocess

from helpers import write

WORDS = ["A", "B", "C", "D"]
NUMBERS = {word: number for number, word in enumerate(["<eps>", *WORDS, "<UNK>", "#0", "<s>", "</s>"])}
SENTENCES = [words for length in range(1, 4) for words in itertools.product(WORDS, repeat=length)]


def small_lang(folder):
    words = "".join(f"{word} {number}\n" for word, number in NUMBERS.items())
    return write(folder, words_txt=words, oov_txt="<UNK>\n")


def random_model(rng, order=3, with_gaps=False):
    """{words: (log probability, back-off)}. Backing off is often cheaper than the n-gram that is listed."""
    model = {("<s>",): (-99, -0.2 if order > 1 else 0)}
    for length in range(1, order + 1):
        for words in itertools.product(["<s>", *WORDS, "</s>"], repeat=length):
            if "<s>" in words[1:] or "</s>" in words[:-1] or words in model:
                continue
            if length == 1 or (rng.random() < 0.5 and (with_gaps or words[:-1] in model)):
                is_history = length < order and words[-1] != "</s>"
                model[words] = (round(rng.uniform(-3, -0.7), 3), round(rng.uniform(-1, 0.3), 3) if is_history else 0)
    return model


def arpa_text(model):
    orders = sorted({len(words) for words in model})
    lines = ["\\data\\", *(f"ngram {order}={sum(len(words) == order for words in model)}" for order in orders)]
    for order in orders:
        lines += ["", f"\\{order}-grams:"]
        for words, (probability, backoff) in model.items():
            if len(words) == order:
                lines.append(f"{probability}\t{' '.join(words)}" + (f"\t{backoff}" if backoff else ""))
    return "\n".join([*lines, "", "\\end\\", ""])


def log_probability(model, words):
    if words in model:
        return model[words][0]
    backoff = model[words[:-1]][1] if words[:-1] in model else 0
    return backoff + log_probability(model, words[1:])


def sentence_cost(model, sentence):
    words = ("<s>", *sentence, "</s>")
    return -math.log(10) * sum(log_probability(model, words[:end]) for end in range(2, len(words) + 1))


def free_lattices():
    """One for each of SENTENCES, with no graph cost and an acoustic cost of 1 for each word."""
    lines = []
    for sentence in SENTENCES:
        arcs = [f"{state} {state + 1} {NUMBERS[word]} 0,1,1" for state, word in enumerate(sentence)]
        lines += ["".join(sentence), *arcs, f"{len(sentence)} 0,0,", ""]
    return "\n".join([*lines, ""]).encode()


def piped(content, *commands):
    for command in commands:
        content = subprocess.run([str(word) for word in command], input=content, capture_output=True, check=True).stdout
    return content


def graph_costs(lattices):
    """Of the best paths, in the order of SENTENCES."""
    to_costs = ["nbest-to-linear", "ark:-", "ark:/dev/null", "ark:/dev/null", "ark,t:-"]
    lines = piped(lattices, ["lattice-1best", "ark:-", "ark:-"], to_costs).decode().splitlines()
    return [float(line.split()[1]) for line in lines]
