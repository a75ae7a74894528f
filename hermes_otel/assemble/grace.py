"""When a span is final. The times run on the input's clock; docs/architecture.md has the table."""

# After a turn's closing fact, for the other source to catch up. Also how long a call that only one
# source has shown waits for the other.
OTHER_SOURCE_S = 3.0
# After a reply is sent or a job ends: a failed delivery is logged later, and a good one never is.
DELIVERY_S = 30.0
# After a failed try at sending, for the next.
RESEND_S = 300.0
# Work that shows no sign of life for this long will never end.
SILENCE_S = 6 * 3600.0
# A gap this long in all of the input may have been sleep. Overdue work then gets as long again,
# once, to show that it is alive.
SLEEP_S = 3600.0
# A dashboard tab can stay open for days, and logs nothing meanwhile.
CONNECTION_S = 7 * 86_400.0

# Limits on what is kept in memory. Past them the oldest is closed as unfinished, or forgotten.
MAX_OPEN_CONVERSATIONS = 5000
MAX_OPEN_CONTAINERS = 5000
MAX_TURN_EVENTS = 20_000
MAX_OPEN_BYTES = 16 << 20  # of the rows' text in a profile's open turns: see `trimming`
SHARED_OPEN_BYTES = 24 << 20  # the same, for all profiles together
LEAST_OPEN_BYTES = 1 << 20  # what each may hold all the same
MAX_IDLE_CONVERSATIONS = 2000
