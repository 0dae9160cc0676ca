import numba.core.caching

from steps_py.algorithms.compiled import compiled


def doubled(number):
    return 2 * number


def test_code_is_compiled_where_numba_has_no_place_for_its_cache(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    function = compiled()(doubled)
    assert function(21) == 42 and function.signatures and function.stats.cache_path is None
