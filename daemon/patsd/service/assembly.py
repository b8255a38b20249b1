"""The composition root: builds the jukebox's components and connects them to MQTT."""

import os
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_music_path

from pats_protocol import PROTOCOL_VERSION, __version__
from pats_protocol.messages import Info
from pats_protocol.verbs.speech import SpeechSettings
from patsd.control.dispatcher import Dispatcher
from patsd.control.handlers.explanation import ExplanationHandler
from patsd.control.handlers.journeys import JourneyHandler
from patsd.control.handlers.library import LibraryHandler
from patsd.control.handlers.playlists import PlaylistHandler
from patsd.control.handlers.queue import QueueHandler
from patsd.control.handlers.rescan import RescanHandler
from patsd.control.handlers.restrictions import RestrictionHandler
from patsd.control.handlers.speech import SpeechHandler
from patsd.control.handlers.timers import TimerHandler
from patsd.control.handlers.transport import TransportHandler
from patsd.control.handlers.verdicts import VerdictHandler
from patsd.control.home_assistant.device import HomeAssistantDevice
from patsd.control.mqtt_client import MqttClient
from patsd.control.state_publisher import StatePublisher
from patsd.jukebox.album_detector import AlbumDetector
from patsd.jukebox.analysis_scheduler import AnalysisScheduler
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.controllers.alarms import AlarmController
from patsd.jukebox.controllers.feedback import FeedbackController
from patsd.jukebox.controllers.journeys import JourneyController
from patsd.jukebox.controllers.library import LibraryController
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.controllers.playlists import PlaylistController
from patsd.jukebox.controllers.queue import QueueController
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.controllers.ratings import RatingController
from patsd.jukebox.controllers.recommendation import RecommendationController
from patsd.jukebox.controllers.restrictions import RestrictionController
from patsd.jukebox.controllers.sleep import SleepController
from patsd.jukebox.controllers.song_table import SongTableController
from patsd.jukebox.controllers.speech import SpeechController
from patsd.jukebox.covers import CoverCache
from patsd.jukebox.crossfade import CrossfadeSwitch
from patsd.jukebox.events import EventBus
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.loudness_normalizer import LoudnessNormalizer, discard_saved_state
from patsd.jukebox.output_status import OutputStatus
from patsd.jukebox.play_history import PlayHistory
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.sequence_resolver import SequenceResolver
from patsd.jukebox.session_recovery import SessionRecovery
from patsd.jukebox.song_gain import SongGains
from patsd.jukebox.song_resolver import SongResolver
from patsd.jukebox.speech_player import SpeechPlayer
from patsd.jukebox.speech_preferences import SpeechPreferences
from patsd.jukebox.speech_scheduler import SpeechScheduler
from patsd.jukebox.start_resolver import StartResolver
from patsd.jukebox.swarm_task import run_swarm
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.jukebox.tasks import spawn_task
from patsd.jukebox.volume_ramp import VolumeRamp
from patsd.player.address import MpdAddress
from patsd.player.clips import ClipStore
from patsd.player.music_monitor import MusicMonitor
from patsd.service.endpoints import Endpoints
from patsd.service.settings import Settings
from patsd.store.database import Database


async def assemble_jukebox(
    settings: Settings,
    database: Database,
    endpoints: Endpoints,
    address: MpdAddress,
    is_private_mpd: bool,
    output: OutputStatus,
    exit_stack: AsyncExitStack,
) -> list[Coroutine[Any, Any, None]]:
    """Return the jobs to run; a failure of one ends the daemon. Cleanup is registered on `exit_stack`."""
    events, tracker = EventBus(), PlaybackTracker(address)
    library_manager = LibraryManager(address, database, lambda: ratings.schedule_model_fit())
    contexts = ContextRegistry(database, library_manager)
    normalizes_loudness = (settings.loudness_normalization or ("on" if is_private_mpd else "off")) == "on"
    radio = Radio(tracker, contexts, settings.radio_hours * 3600, normalizes_loudness)
    recovery = SessionRecovery(database, tracker, radio)
    synchronizer = MpdSynchronizer(tracker, radio, contexts, library_manager, recovery, output, events)
    resolver = SongResolver(synchronizer, tracker, library_manager)
    model_directory = settings.model_directory if settings.embedding == "on" else None
    analysis = AnalysisScheduler(database, library_manager, tracker, settings.music, model_directory)
    covers = CoverCache(address, lambda: analysis.music_directory)
    music_directory = settings.music or (user_music_path() if is_private_mpd else None)
    monitor = MusicMonitor(address, music_directory, is_private_mpd)
    monitor.start()
    exit_stack.callback(monitor.stop)

    albums, normalizer = AlbumDetector(tracker, radio, library_manager), None
    if normalizes_loudness:
        gains = SongGains(tracker, library_manager, albums, lambda: music_directory or analysis.music_directory)
        normalizer = LoudnessNormalizer(database, synchronizer, tracker, library_manager, albums, gains, is_private_mpd)
    else:
        discard_saved_state(database)
    if settings.crossfade:
        exit_stack.push_async_callback(CrossfadeSwitch(tracker, radio, albums, settings.crossfade).aclose)

    # systemd's runtime directory is a tmpfs, which avoids writes to an SD card.
    clip_directory = Path(os.environ.get("RUNTIME_DIRECTORY") or settings.state) / "patsd-speech"
    clips = ClipStore(clip_directory, address, settings.listen, settings.speech_port)
    preferences = _load_speech_preferences(settings, database, is_private_mpd)
    speech_player = SpeechPlayer(synchronizer, tracker, library_manager, clips, preferences, normalizer)
    scheduler = SpeechScheduler(speech_player, preferences, tracker, contexts, library_manager, output, events)
    exit_stack.push_async_callback(speech_player.aclose)

    playlists = PlaylistController(tracker, events)
    sequences = SequenceResolver(resolver, playlists, library_manager)
    start_resolver = StartResolver(contexts, resolver, sequences)
    playback = PlaybackController(database, synchronizer, tracker, radio, contexts, library_manager, output)
    radio_controller = RadioController(synchronizer, tracker, radio, contexts, resolver, start_resolver)
    queue = QueueController(synchronizer, tracker, radio, radio_controller, resolver, sequences, library_manager)
    recommendation = RecommendationController(database, contexts, resolver, tracker, radio)
    restrictions = RestrictionController(database, library_manager, contexts, resolver, tracker, radio_controller)
    feedback = FeedbackController(database, contexts, resolver, tracker, radio, radio_controller, restrictions, events)
    journeys = JourneyController(synchronizer, tracker, radio, contexts, resolver, events)
    ramp = VolumeRamp(database, playback, tracker)
    sleep = SleepController(database, playback, tracker, library_manager, ramp, events)
    alarms = AlarmController(database, playback, radio_controller, journeys, contexts, ramp, events)
    ratings = RatingController(database, contexts, resolver, tracker, radio, radio_controller)
    library = LibraryController(database, library_manager, resolver, covers, settings.musicbrainz)

    mqtt = MqttClient(endpoints.broker, settings.room)
    pairing = endpoints.create_pairing_handler(mqtt)
    handlers = [
        TransportHandler(playback, queue),
        PlaylistHandler(radio_controller, queue, recommendation),
        QueueHandler(queue, playlists, PlayHistory(database, events), resolver),
        TimerHandler(sleep, alarms, playback),
        VerdictHandler(feedback, radio_controller),
        RestrictionHandler(restrictions),
        JourneyHandler(journeys, ratings),
        ExplanationHandler(recommendation),
        LibraryHandler(
            library, SongTableController(database, library_manager, resolver, analysis), sequences, playlists
        ),
        SpeechHandler(
            SpeechController(speech_player, scheduler, preferences, resolver, playback, recommendation), mqtt
        ),
        RescanHandler(address, music_directory),
        pairing,
    ]
    dispatcher = Dispatcher(mqtt, handlers)
    events.mpd_message.subscribe(dispatcher.dispatch_channel_message)
    dispatcher.reply_sent.subscribe(scheduler.handle_reply)
    pairing.code_created.subscribe(scheduler.announce_pairing_code)
    StatePublisher(mqtt, playback, queue, radio_controller, events)
    build_info = partial(Info, __version__, PROTOCOL_VERSION, dispatcher.verb_names)
    await endpoints.start_advertising(pairing, lambda url: mqtt.publish_retained(mqtt.topics.info, build_info(url)))

    background_jobs = [
        library_manager.run(),
        run_swarm(library_manager, contexts, tracker.lock),
        sleep.run_timer(),
        alarms.run_alarms(),
    ]
    if (prefix := settings.home_assistant) != "off":
        device = HomeAssistantDevice(mqtt, playback, radio_controller, library_manager, covers, events, prefix)
        background_jobs.append(device.publish_updates(endpoints.get_panel_url))
    for job in background_jobs:
        exit_stack.callback(spawn_task(job).cancel)
    mqtt.open_connection()
    exit_stack.callback(mqtt.close_connection)
    return [synchronizer.watch_mpd(), analysis.run_passes(), mqtt.watch_room_lock()]


def _load_speech_preferences(settings: Settings, database: Database, is_private_mpd: bool) -> SpeechPreferences:
    mode = settings.speech or SpeechSettings().mode
    configured = SpeechSettings(
        mode, settings.speech_voice, settings.speech_rate, settings.speech_level, settings.quiet_hours
    )
    # MPD's other clients see a clip as a track change, so announcements on the user's own MPD are opt-in.
    initial = configured if settings.speech or is_private_mpd else replace(configured, mode="off")
    return SpeechPreferences(database, configured, initial, settings.model_directory)
