-- Format 2 refers to songs by id, and has a checksum. Every table's first column is `id` (see change_capture.py).
-- Format 1 has no checksum, so rows that cannot be decoded are omitted here.

ALTER TABLE contexts RENAME TO old_contexts;
ALTER TABLE signals RENAME TO old_signals;
ALTER TABLE bans RENAME TO old_bans;
ALTER TABLE ratings RENAME TO old_ratings;
ALTER TABLE rated_songs RENAME TO old_rated_songs;
ALTER TABLE attributes RENAME TO old_attributes;
ALTER TABLE layouts RENAME TO old_layouts;
ALTER TABLE files RENAME TO old_files;
ALTER TABLE lookups RENAME TO old_lookups;
DROP INDEX signals_by_context;
DROP INDEX files_by_fingerprint;

CREATE TABLE store_state (
    id INTEGER PRIMARY KEY,
    sequence INTEGER NOT NULL,           -- of the last transaction
    checksum INTEGER NOT NULL
) STRICT;
INSERT INTO store_state VALUES (1, 0, 0);

CREATE TABLE songs (                     -- one row per file that MPD has listed; never deleted
    id INTEGER PRIMARY KEY,
    uri TEXT UNIQUE,                     -- NULL if the song is missing and another one has its URI
    content_digest INTEGER,              -- of its tags and duration
    previous_uri TEXT,                   -- before its last move
    added_at INTEGER NOT NULL DEFAULT 0, -- a sequence number
    missing_since INTEGER,               -- a sequence number; NULL while MPD lists it
    successor_id INTEGER,                -- for a missing song, another file with the same audio
    resolved_id INTEGER                  -- the end of the chain of successors
) STRICT;
CREATE INDEX songs_by_previous_uri ON songs (previous_uri) WHERE previous_uri NOT NULL;
CREATE INDEX songs_by_resolved_id ON songs (resolved_id) WHERE resolved_id NOT NULL;
CREATE INDEX missing_songs ON songs (missing_since) WHERE missing_since NOT NULL;
INSERT INTO songs (uri)
    SELECT uri FROM old_files UNION SELECT uri FROM old_signals UNION SELECT uri FROM old_attributes
    UNION SELECT uri FROM old_rated_songs UNION SELECT value FROM old_bans WHERE kind = 'song'
    UNION SELECT ifnull(moved_to, uri) FROM departed;
UPDATE songs SET content_digest = stamp >> 15 FROM old_files AS old WHERE old.uri = songs.uri AND stamp >= 0;
UPDATE songs SET missing_since = 1, content_digest = ifnull(likeness, content_digest)
    FROM departed WHERE departed.uri = songs.uri;
UPDATE songs SET previous_uri = decode_text(CAST(departed.uri AS BLOB)) FROM departed WHERE moved_to = songs.uri;

CREATE TABLE contexts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,            -- the case-folded name
    limits TEXT                          -- JSON; its directories are in directory_restrictions
) STRICT;
INSERT INTO contexts
    SELECT id, decode_text(CAST(name AS BLOB)), key, iif(is_valid_json('limits', CAST(limits AS BLOB)), limits, NULL)
    FROM old_contexts;

CREATE TABLE directory_restrictions (
    id INTEGER PRIMARY KEY,
    context_id INTEGER REFERENCES contexts ON DELETE CASCADE,  -- NULL for a ban, otherwise a limit
    path TEXT NOT NULL,
    moved_at INTEGER                     -- a sequence number; if set, the row is inactive until the songs return
) STRICT;
INSERT INTO directory_restrictions (path) SELECT value FROM old_bans WHERE kind = 'folder' ORDER BY rowid;
INSERT INTO directory_restrictions (context_id, path)
    SELECT contexts.id, value FROM contexts, json_each(limits, '$.folders');
UPDATE contexts SET limits = json_remove(limits, '$.folders');

CREATE TABLE bans (
    id INTEGER PRIMARY KEY,
    song_id INTEGER UNIQUE REFERENCES songs,
    artist TEXT UNIQUE                   -- exactly one of song_id and artist is set
) STRICT;
INSERT INTO bans (song_id, artist)
    SELECT songs.id, iif(kind = 'artist', value, NULL) FROM old_bans LEFT JOIN songs ON kind = 'song' AND uri = value
    WHERE kind IN ('song', 'artist') ORDER BY old_bans.rowid;

CREATE TABLE signals (
    id INTEGER PRIMARY KEY,
    context_id INTEGER NOT NULL REFERENCES contexts ON DELETE CASCADE,
    song_id INTEGER NOT NULL REFERENCES songs,
    kind TEXT NOT NULL,
    created_at INTEGER NOT NULL,         -- Unix seconds, only for reports: id gives the order, as a Pi has no clock
    batch_id INTEGER,                    -- shared by the verdicts of one command; NULL for implicit feedback
    is_picked INTEGER NOT NULL DEFAULT 0,  -- 1 if patsd picked the song
    seed_id INTEGER REFERENCES songs     -- the seed from which the song was recommended
) STRICT;
-- Format 1 copied a song's verdicts again each time that a duplicate of its file returned.
INSERT INTO signals (id, context_id, song_id, kind, created_at, batch_id, is_picked)
    SELECT old.id, context, songs.id, kind, CAST(at AS INTEGER), CAST(deed AS INTEGER), picked IS 1
    FROM old_signals AS old JOIN songs USING (uri)
    WHERE kind IN ('liked', 'rejected', 'chosen', 'kept', 'skipped', 'heard', 'played') AND (deed IS NULL OR old.id IN (
        SELECT min(id) FROM old_signals WHERE deed NOT NULL GROUP BY context, deed, uri, kind
    )) ORDER BY old.id;
CREATE INDEX signals_by_context ON signals (context_id);
CREATE INDEX signals_by_song ON signals (song_id);
CREATE INDEX signals_by_batch ON signals (context_id, batch_id) WHERE batch_id NOT NULL;

CREATE TABLE ratings (
    id INTEGER PRIMARY KEY,
    context_id INTEGER NOT NULL REFERENCES contexts ON DELETE CASCADE,
    name TEXT,                           -- of the stored playlist or M3U file
    is_good INTEGER NOT NULL
) STRICT;
INSERT INTO ratings SELECT id, CAST(context AS INTEGER), decode_text(CAST(name AS BLOB)), good IS 1 FROM old_ratings;
CREATE TABLE rated_songs (
    id INTEGER PRIMARY KEY,              -- gives the order within a playlist
    rating_id INTEGER NOT NULL REFERENCES ratings ON DELETE CASCADE,
    song_id INTEGER NOT NULL REFERENCES songs
) STRICT;
CREATE INDEX rated_songs_by_rating ON rated_songs (rating_id);
INSERT INTO rated_songs (rating_id, song_id)
    SELECT rating, songs.id FROM old_rated_songs JOIN songs USING (uri) ORDER BY rating, place;

CREATE TABLE layouts (id INTEGER PRIMARY KEY, names TEXT NOT NULL UNIQUE) STRICT;  -- JSON: numeric attribute names
INSERT INTO layouts SELECT * FROM old_layouts WHERE is_valid_json('names', CAST(names AS BLOB));
CREATE TABLE attributes (                -- one row per song and source, except MPD
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- a row is replaced, never updated, so a higher id marks a change
    song_id INTEGER NOT NULL REFERENCES songs,
    source TEXT NOT NULL,
    layout_id INTEGER NOT NULL REFERENCES layouts,
    numbers BLOB NOT NULL,               -- little-endian float32
    categories TEXT NOT NULL,            -- JSON
    UNIQUE (song_id, source)
) STRICT;
INSERT INTO attributes (song_id, source, layout_id, numbers, categories)
    SELECT songs.id, source, layout, CAST(numbers AS BLOB), CAST(words AS TEXT)
    FROM songs JOIN old_attributes USING (uri) JOIN layouts ON layouts.id = layout
    WHERE length(CAST(numbers AS BLOB)) = 4 * json_array_length(names)
    AND is_valid_json('categories', CAST(words AS BLOB));

CREATE TABLE files (                     -- each song's file, as it was when last opened
    id INTEGER PRIMARY KEY REFERENCES songs,
    metadata_digest INTEGER NOT NULL,
    fingerprint TEXT,
    features_version INTEGER NOT NULL    -- of its features or its failure; 0 if it is still to be analysed
) STRICT;
INSERT INTO files
    SELECT songs.id, CAST(stamp AS INTEGER), fingerprint,
        iif(EXISTS (SELECT 1 FROM attributes WHERE song_id = songs.id AND source = 'analysis'), CAST(version AS INTEGER), 0)
    FROM songs JOIN old_files USING (uri);
CREATE INDEX files_by_fingerprint ON files (fingerprint);

CREATE TABLE named_values (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, value TEXT NOT NULL) STRICT;  -- JSON
INSERT INTO named_values (name, value) SELECT name, decode_text(CAST(value AS BLOB)) FROM notes;

CREATE TABLE lookups (                   -- cached MusicBrainz results
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    attributes TEXT NOT NULL,            -- JSON
    created_at INTEGER NOT NULL          -- Unix seconds
) STRICT;
INSERT INTO lookups (key, status, attributes, created_at)
    SELECT question, finding, CAST(answer AS TEXT), CAST(at AS INTEGER) FROM old_lookups
    WHERE finding IN ('found', 'doubtful', 'unknown') AND is_valid_json('any', CAST(answer AS BLOB));

DROP TABLE old_signals;
DROP TABLE old_rated_songs;
DROP TABLE old_ratings;
DROP TABLE old_contexts;
DROP TABLE old_bans;
DROP TABLE old_attributes;
DROP TABLE old_layouts;
DROP TABLE old_files;
DROP TABLE old_lookups;
DROP TABLE departed;
DROP TABLE notes;

-- The URI under which each song's data applies: its own, or that of its successor.
CREATE VIEW song_uris (song_id, uri) AS
    SELECT id, iif(resolved_id IS NULL, uri, (SELECT uri FROM songs AS successor WHERE id = songs.resolved_id)) FROM songs;
