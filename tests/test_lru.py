from hypothesis import given
from hypothesis import strategies as st

from app.lru import LruCache, Slot

KEYS = "abcde"


@given(st.lists(st.tuples(st.sampled_from(["get", "put", "put", "remove"]), st.sampled_from(KEYS), st.integers(0, 12))))
def test_it_holds_what_a_list_in_order_of_use_would(calls):
    cache, sizes, evictions = LruCache(10), {}, 0
    for call, key, size in calls:
        held = sizes.pop(key, None)
        if call == "get":
            assert cache.get(key) == held
            sizes |= {} if held is None else {key: held}
        elif call == "put":
            cache.put(key, size, size)
            sizes[key] = size
            while sum(sizes.values()) > 10 and len(sizes) > 1:
                del sizes[next(iter(sizes))]
                evictions += 1
        else:
            cache.remove(key)
        cache.trim()
        assert (cache.used_bytes, cache.evictions) == (sum(sizes.values()), evictions)
    assert [cache.get(key) for key in KEYS] == [sizes.get(key) for key in KEYS]


def test_a_slot_is_emptied_by_eviction_but_not_after_removal():
    cache, slots = LruCache(2), {key: Slot() for key in "abcd"}
    cache.put("a", "A", 1, slots["a"])
    cache.remove("a")
    cache.put("b", "B", 1, slots["b"])
    cache.put("c", "C", 1, slots["c"])
    slots["b"].used_at = slots["c"].used_at + 1e-9
    cache.put("d", "D", 1, slots["d"])
    assert [slot.loaded for slot in slots.values()] == ["A", "B", None, "D"]


def test_reserved_bytes_can_push_out_even_the_last_value():
    reserved = 4
    cache = LruCache(10, lambda: reserved)
    cache.put("a", "A", 6)
    cache.trim()
    assert (cache.get("a"), cache.used_bytes) == ("A", 10)
    reserved = 5
    cache.trim()
    assert (cache.get("a"), cache.used_bytes) == (None, 5)
