"""The limits. `make generate` writes docs/limits.md from the `##` headings and the `#:` lines."""

KIB = 1024
MIB = 1024 * KIB
DAY = 86_400

## Skills and documents

#: A skill's files
FILES_PER_SKILL = 2_000
#: A skill
SKILL_BYTES = 128 * MIB
#: A skill's or a run's file, a document, or its text
FILE_BYTES = 50 * MIB
#: A path
PATH_BYTES = 512
#: A path's levels
PATH_LEVELS = 16
#: A collection's levels
COLLECTION_LEVELS = 8
#: Front matter
FRONT_MATTER_BYTES = 64 * KIB
#: `about`
ABOUT_CHARACTERS = 2_000
#: Links to other skills that count
LINKED_SKILLS = 200
#: A skill's open drafts
OPEN_DRAFTS = 20
# Every call reads them, with the organisation's record.
#: An organisation's pins, and its tailored skills
PINS = 200
#: One skill's tailoring
TAILORING_CHARACTERS = 50_000
#: An organisation's skills, or those in `/shared`
SKILLS_PER_LIBRARY = 20_000
#: An organisation's documents
DOCUMENTS = 10_000
#: Their searched text, shortest documents first
SEARCHED_TEXT_BYTES = 50 * MIB

## Uploads

#: An upload, packed
ARCHIVE_BYTES = 1024 * MIB
#: Unpacked
ARCHIVE_UNPACKED_BYTES = 4096 * MIB
#: Its files
ARCHIVE_ENTRIES = 200_000
#: An organisation's jobs at once
JOBS_AT_ONCE = 32
# The job worker has 3,008 MB, and keeps 90 seconds in reserve.
#: Reading one document
READING_SECONDS = 60
#: Memory for that
READING_BYTES = 2048 * MIB
#: One PDF page
PDF_PAGE_SECONDS = 10
# Parsed XML takes about ten times its size in memory.
#: An Office file's XML
UNPACKED_XML_BYTES = 128 * MIB

## Requests and answers

#: A request, without its `files`
REQUEST_BYTES = MIB
# Lambda carries 6 MiB, which must also hold the headers and the envelope.
#: An answer
RESPONSE_BYTES = 6_000_000
#: A page of text
PAGE_CHARACTERS = 200_000
#: A tree's nodes
TREE_NODES = 2_000
#: A table's columns
TABLE_COLUMNS = 1_000
# A CSV or TSV file with no stored tables is read when it is queried.
#: A queried CSV file in a skill, or awaiting `data reindex`
UNPREPARED_TABLE_BYTES = 5 * MIB
#: An SQL query
QUERY_SECONDS = 5
#: Its memory
QUERY_BYTES = 256 * MIB
#: Its rows
QUERY_ROWS = 200
# On its way through MCP and Lambda it is escaped twice more.
#: Those as JSON
QUERY_ANSWER_BYTES = MIB

## Runs

#: A run, by default
USUAL_RUN_SECONDS = 600
#: Highest `--max-seconds`
RUN_SECONDS = 840
#: Highest `--max-tokens`
RUN_TOKENS = 2_000_000
#: Highest `--max-steps`
RUN_STEPS = 100
#: Highest `--runs-per-minute`
RUNS_PER_MINUTE = 10_000
#: Highest `--tokens-per-day`
TOKENS_PER_DAY = 100_000_000_000
#: Highest `--keep-days`
KEEP_DAYS = 30
#: The review, on Bedrock
REVIEW_SECONDS = 30
#: `outputSchema`
OUTPUT_SCHEMA_BYTES = 32 * KIB
#: A rating's comment
COMMENT_CHARACTERS = 2_000
# It must fit one item of the table.
#: A conversation that is shared with it
SHARED_CONVERSATION_BYTES = 300 * KIB
# The security page explains these three.
# A key is kept from a skill once this many of its runs in a day, and over this share, disclose.
DECLINED_RUNS = 5
DECLINED_SHARE = 1 / 5
ALLOWANCE = 0.1

## Files and scripts

#: A day's uploads for an organisation's runs
DAILY_UPLOAD_BYTES = 10_240 * MIB
#: A work folder
WORK_BYTES = 256 * MIB
#: Its files
WORK_FILES = 2_000
#: A link to a delivered file
FILE_LINK_SECONDS = DAY
#: A run's delivered files
DELIVERED_FILES = 10
# Bedrock takes no more in a request.
#: Pictures and pages that a run looks at
VIEWS = 20
#: A picture's pixels
PICTURE_PIXELS = 120_000_000
#: A skill's own libraries, unpacked
LIBRARY_BYTES = 512 * MIB
SANDBOX_CALL_BYTES = 6 * MIB
#: One call of the sandbox
SCRIPT_SECONDS = 300
#: Output that the model gets
SCRIPT_OUTPUT_CHARACTERS = 20_000

## Connectors

#: An organisation's connectors
CONNECTORS = 10
#: Their tools
CONNECTOR_TOOLS = 40
# Every step of a run pays for these.
#: One tool's description and schema
CONNECTOR_TOOL_BYTES = 16 * KIB
#: Those of all tools
CONNECTOR_TOOLS_BYTES = 128 * KIB
#: One call
CONNECTOR_SECONDS = 20
#: Its answer
CONNECTOR_BYTES = MIB
#: What the model gets of that
CONNECTOR_CHARACTERS = 20_000
#: A conversation's unreviewed arguments
UNREVIEWED_ARGUMENT_CHARACTERS = 500

## Signing in

#: An authorization code
CODE_SECONDS = 300
#: An access token
TOKEN_SECONDS = 3_600
#: A refresh token after its first use
REFRESH_GRACE_SECONDS = 3_600
#: A console session
SESSION_SECONDS = 12 * 3_600
#: A refresh token, or a work account's sign-in
CONNECTION_DAYS = 30
#: An invitation's link
INVITATION_DAYS = 7
#: Invitations at once
INVITATIONS = 50
#: An invited person's session, without use
INVITED_SESSION_DAYS = 90
