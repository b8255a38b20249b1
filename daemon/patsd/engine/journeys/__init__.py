"""Start-to-end playlist generation: the APPG thesis, chapter 3."""

from patsd.engine.journeys.ceiling import Ceiling
from patsd.engine.journeys.metric_space import MetricSpace
from patsd.engine.journeys.planner import JourneyLength, JourneyPlanner
from patsd.engine.journeys.ratings import Rating, Ratings
from patsd.engine.journeys.route_search import JourneyContext

__all__ = ["Ceiling", "JourneyContext", "JourneyLength", "JourneyPlanner", "MetricSpace", "Rating", "Ratings"]
