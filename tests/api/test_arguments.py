import inspect

import numpy as np
import pandas as pd
import pytest
from making import tree

import cleanlab_cs
from cleanlab_cs import InputError

CALLABLES = [name for name in cleanlab_cs.__all__ if name != "InputError"]


@pytest.mark.parametrize("name", sorted(set(CALLABLES) - {"find_label_issues"}))
@pytest.mark.parametrize("wrong", [object(), {1.5}, pd.Series([1.5, 2.5]), [1.5]])
def test_every_argument_of_every_function_refuses_a_wrong_type(name, wrong):
    function = getattr(cleanlab_cs, name)
    parameters = inspect.signature(function).parameters
    needed = {
        key: 0.1 if each.annotation is float else "x"
        for key, each in parameters.items()
        if each.default is each.empty
    }
    for key in parameters:
        with pytest.raises(InputError, match=rf"\b{key} is .*, of type \w+\. Give"):
            function(**needed | {key: wrong})


def test_numpy_numbers_and_other_paths_are_taken_and_nan_is_not(tmp_path, tmpdir):
    tree(tmp_path / "images")
    flags = {"noise": "pair", "out": tmpdir / "m.csv", "seed": np.int64(1)}
    assert cleanlab_cs.corrupt(tmpdir / "images", rate=np.float32(1), **flags).changed == 12
    with pytest.raises(InputError, match="nan is out of range"):
        cleanlab_cs.corrupt(tmpdir / "images", rate=np.nan, **flags)


def test_dir_lists_the_functions():
    assert set(CALLABLES) <= set(dir(cleanlab_cs))
