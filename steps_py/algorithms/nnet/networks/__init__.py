"""The networks that come with the package, and the table that names them."""

NETWORKS = {
    "dnn": "steps_py.algorithms.nnet.networks.feedforward:Dnn",
    "cnn-dnn": "steps_py.algorithms.nnet.networks.feedforward:CnnDnn",
    "rnn": "steps_py.algorithms.nnet.networks.recurrent:SimpleRnn",
    "lstm": "steps_py.algorithms.nnet.networks.recurrent:Lstm",
    "pacrnn": "steps_py.algorithms.nnet.networks.pacrnn:PacRnn",
    "experts": "steps_py.algorithms.nnet.networks.experts:Experts",
    "conformer": "steps_py.algorithms.nnet.networks.conformer:Conformer",
}
