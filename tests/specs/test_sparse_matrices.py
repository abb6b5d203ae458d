import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hopsym as hs

ENTRY = st.sampled_from(["*", "a", 0, 1, -2.5, "1/3"])


@given(st.integers(1, 4), st.integers(1, 4), st.data())
def test_a_sparse_matrix_is_the_dense_one(rows, columns, data):
    dense, sparse = np.zeros((rows, columns), object), {}
    for key, offset in {"below": -1, "diagonal": 0, "above": 1}.items():
        places = np.eye(rows, columns, offset, bool)
        count = int(places.sum())
        one_each = st.lists(ENTRY, min_size=count, max_size=count)
        if (part := data.draw(st.none() | ENTRY | one_each)) is not None:
            dense[places], sparse[key] = np.array(part, object), part
    place = st.tuples(st.integers(1, rows), st.integers(1, columns))
    for (i, j), entry in data.draw(st.dictionaries(place, ENTRY)).items():
        dense[i - 1, j - 1] = entry
        sparse.setdefault("entries", []).append([i, j, entry])
    ours, expected = (hs.lure(rows, columns, matrices={"B": m}) for m in (sparse, dense.tolist()))
    assert (ours.matrix("B"), ours.parameters) == (expected.matrix("B"), expected.parameters)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ({"diagonals": 1}, "Did you mean 'diagonal'"),
        ({"above": [1, 2, 3]}, "above: expected one entry or 2, not 3"),
        ({"entries": [[1, 2, 1], [1, 2, 3]]}, "row 1, column 2 is given twice"),
        *(
            ({"entries": entries}, r"\[row, column, entry\], from \[1, 1\] to \[3, 3\]")
            for entries in ([[0, 1, 1]], [[1, 4, 1]], [[1.5, 1, 1]], [[True, 1, 1]], [1, 1, 1], 1)
        ),
        ({"entries": [[3, 2, "2*k"]]}, "row 3, column 2: 'k' is not declared"),
        ({"below": [1, [2]]}, "row 3, column 2: expected"),
    ],
)
def test_a_sparse_matrix_that_makes_no_sense_is_refused(matrix, message):
    with pytest.raises(hs.InputError, match=f"matrices.W.*{message}"):
        hs.hopfield(3, matrices={"W": matrix})


def test_a_long_chain_is_saved_without_its_zeros(tmp_path):
    neurons, path = 300, tmp_path / "chain.toml"
    band = {"diagonal": "*", "above": "link", "below": -0.5}
    ends = {"entries": [[neurons, 1, 1]]}
    chain = hs.hopfield(neurons, matrices={"W": band, "Gamma": ends}, relative_order=neurons)
    hs.save(chain, path)
    assert hs.load(path) == chain
    assert path.stat().st_size < neurons**2 / 2
    assert len(chain.free_parameters) == 2 * neurons + 1
