"""The extensions decide the range of int8 weights, so a missed one changes the model."""

from numpy._core._multiarray_umath import __cpu_features__ as numpy_finds
from support import hone_json


def test_the_extensions_are_those_that_numpy_finds():
    names = {"avx2": "AVX2", "fma": "FMA3", "avx512f": "AVX512F", "avx512_vnni": "AVX512VNNI"}
    found = hone_json("sys")["cpu"]["extensions"]
    assert names.keys() & found == {name for name in names if numpy_finds[names[name]]}
