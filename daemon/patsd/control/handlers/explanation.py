"""Handlers for `why`, `rules`, `report` and `swarm`."""

from dataclasses import dataclass

import msgspec

from pats_protocol.verbs import explanation as verbs
from patsd.jukebox.controllers.recommendation import RecommendationController
from patsd.jukebox.serializers import format_song_name, serialize_song


@dataclass
class ExplanationHandler:
    recommendation: RecommendationController

    async def handle_why(self, command: verbs.Why) -> verbs.WhyResult:
        song, context, reasons = await self.recommendation.explain_song(command.song, command.context)
        name = format_song_name(song)
        text = f"{name}:" if reasons else f"Nothing that {context} has learned bears on {name}."
        return verbs.WhyResult(context, serialize_song(song), reasons, text=text)

    async def handle_rules(self, command: verbs.Rules) -> verbs.RulesResult:
        context, (rules, trends, tree) = await self.recommendation.summarize_rules(command.context)
        lines = [rule.text for rule in rules] + ([f"Leans to: {', '.join(trends)}"] if trends else [])
        text = f"What {context} has learned:" if lines else f"No rule stands out yet for {context}."
        return verbs.RulesResult(context, lines, msgspec.convert(tree, verbs.TreeNode), text=text)

    async def handle_report(self, command: verbs.Report) -> verbs.ReportResult:
        context, weeks = await self.recommendation.get_weekly_statistics(command.context, command.weeks)
        picks, rejected = sum(week.picks for week in weeks), sum(week.rejected for week in weeks)
        text = f"You rejected {rejected} of {picks} picks for {context}." if picks else f"No picks yet for {context}."
        return verbs.ReportResult(context, weeks, text=text)

    async def handle_swarm(self, command: verbs.Swarm) -> verbs.SwarmResult:
        views, is_settled = await self.recommendation.get_swarm_view(command.song, command.most)
        particles = [
            verbs.SwarmParticle(
                *(view.song.uri, view.song.title, view.song.artist),
                *(round(view.x, 4), round(view.y, 4), round(view.hue)),
                *(view.leader, round(view.similarity, 3), view.flock),
            )
            for view in views
        ]
        return verbs.SwarmResult(is_settled, particles)
