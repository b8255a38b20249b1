from patsd.engine import Limits, Signal
from patsd.store.ratings import RatedPlaylist, RatingStore
from tests.store.library_state import CONTEXT


def test_renamed_and_merged_contexts_keep_their_data(state):
    history, ratings = state.history, RatingStore(state.database)
    history.add_context("gym")
    for context, uri, adventure in ((CONTEXT, "a", 0), ("gym", "b", 1)):
        history.add_feedback_batch(context, [Signal(uri, "liked")], is_picked=False)
        ratings.add_ratings(context, [RatedPlaylist(uri, [uri], True)])
        state.restrictions.save_limits(context, Limits(folders=(uri,), adventure=adventure))
    history.rename_context(CONTEXT, "Supper")
    history.merge_context("gym", "supper")
    assert (history.list_contexts(), history.get_verdicts("supper")) == (["Supper"], {"a": "liked", "b": "liked"})
    assert [rating.name for rating in ratings.load_ratings("supper").values()] == ["a", "b"]
    assert state.restrictions.load_limits("supper") == Limits(folders=("a",), adventure=0)
    assert history.pop_last_feedback_batch("supper") == [Signal("b", "liked")]
