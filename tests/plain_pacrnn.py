"""PAC-RNN as its equations state it, one frame at a time, on the weights of our network."""

import torch


def plain_pacrnn(network, features, truncation=0):
    """`features` has the network's context on each side. Returns the logits and the prediction's factors."""
    count, width, size = len(features), 2 * network.context + network.subsampling, network.narrow.out_features
    past = [features.new_zeros(count, size)] * (network.remembered // size)
    hidden = cell = features.new_zeros(count, network.hidden)
    logits, factors = [], []
    for number, first in enumerate(range(0, features.shape[1] - width + 1, network.subsampling)):
        if truncation and not number % truncation:
            past, hidden, cell = [one.detach() for one in past], hidden.detach(), cell.detach()
        window = features[:, first : first + width].flatten(1)
        total = network.correct_input(window[:, network.unseen : window.shape[1] - network.unseen])
        if network.is_lstm:
            news, admit, keep, emit = (total + network.correct_feedback(torch.cat([*past, hidden], 1))).chunk(4, 1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * news.tanh()
            hidden = emit.sigmoid() * cell.tanh()
        else:
            hidden = network.activation(total + network.correct_feedback(torch.cat(past, 1)))
        heard = network.predict_feedback(network.project(hidden)) if network.project else 0
        past = [network.narrow(network.activation(network.predict_input(window) + heard)), *past[:-1]]
        factors.append(past[0].sigmoid())
        logits.append(network.classify(hidden, factors[-1]))
    return torch.stack(logits, 1), torch.stack(factors, 1)
