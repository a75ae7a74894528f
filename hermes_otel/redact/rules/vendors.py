"""Credentials that can be told by their own shape."""

import re
import string
from itertools import product

from hermes_otel.redact.masks import HIDDEN, hide, keep_ends
from hermes_otel.redact.scanner import WORD_START, Shape
from hermes_otel.redact.values import is_example, looks_random, looks_real

ALNUM = "[A-Za-z0-9]"
SLUG = r"[\w-]"
BASE64 = "[A-Za-z0-9+/=]"
HEX = "[0-9a-f]"
NOT_SNAKE_CASE = r"(?![a-z]{1,12}(?:_[a-z]{1,12}){1,8}\b)"
_GITLAB = (
    "glagent- glcbt- gldt- glffct- glft- glimt- gloas- glpat- glptt- glrt- glrtr- glsoat- glwt-"
    " GR1348941"
)

# Family, prefixes, and what follows a prefix. Hermes 0.19 masks these too, and keeps their ends.
SHARED_WITH_HERMES = (
    (
        "sk_api_key",
        "sk-",
        SLUG + r"(?:\.?[\w-]){9,}",
    ),  # OpenAI, Anthropic, OpenRouter, DeepSeek and more
    ("stripe_key", "sk_live_ sk_test_ rk_live_", ALNUM + "{10,}"),
    ("elevenlabs_key", "sk_", rf"(?!(?:live|test)_{ALNUM}{{10,}}\b){NOT_SNAKE_CASE}\w{{10,}}"),
    ("github_token", "ghp_ gho_ ghu_ ghs_ ghr_", ALNUM + "{10,}"),
    ("github_token", "github_pat_", r"\w{10,}"),
    ("slack_token", "xoxa- xoxb- xoxp- xoxr- xoxs-", "[A-Za-z0-9-]{10,}"),
    ("slack_token", "xapp-", r"\d+-[A-Za-z0-9-]{10,}"),
    ("aws_key_id", "AKIA", "[A-Z0-9]{16}"),
    ("google_api_key", "AIza", SLUG + "{30,}"),
    ("agentmail_key", "am_", NOT_SNAKE_CASE + SLUG + "{10,}"),
    ("browserbase_key", "bb_live_", SLUG + "{10,}"),
    ("byterover_key", "brv_", ALNUM + "{10,}"),
    ("digitalocean_token", "dop_v1_ doo_v1_", ALNUM + "{10,}"),
    ("exa_key", "exa_", ALNUM + "{10,}"),
    ("fal_key", "fal_", NOT_SNAKE_CASE + SLUG + "{10,}"),
    ("fernet_token", "gAAAA", r"[\w=-]{20,}"),
    ("firecrawl_key", "fc-", ALNUM + "{10,}"),
    ("fireworks_key", "fw- fw_ fpk_", ALNUM + "{30,}"),
    ("groq_key", "gsk_", ALNUM + "{10,}"),
    ("hindsight_key", "hsk-", ALNUM + "{10,}"),
    ("huggingface_token", "hf_", ALNUM + "{10,}"),
    ("matrix_token", "syt_", ALNUM + r"{10,}\b"),
    ("mem0_key", "mem0_", ALNUM + "{10,}"),
    ("notion_token", "ntn_", ALNUM + "{10,}"),
    ("npm_token", "npm_", ALNUM + "{10,}"),
    ("perplexity_key", "pplx-", ALNUM + "{10,}"),
    ("pypi_token", "pypi-", SLUG + "{10,}"),
    ("replicate_token", "r8_", ALNUM + "{10,}"),
    ("retaindb_key", "retaindb_", ALNUM + "{10,}"),
    ("sendgrid_key", "SG.", SLUG + "{10,}"),
    ("tavily_key", "tvly-", ALNUM + "{10,}"),
    ("xai_key", "xai-", ALNUM + "{30,}"),
)

# Nothing of these is kept.
BEYOND_HERMES = (
    ("age_key", "AGE-SECRET-KEY-1", "[A-Z0-9]{20,}"),
    ("artifactory_key", "AKCp", ALNUM + "{40,}"),
    ("alibaba_key_id", "LTAI", ALNUM + "{16,20}"),
    ("atlassian_token", "ATATT3 ATCTT3", r"[\w=-]{30,}"),
    ("aws_bedrock_key", "ABSK", BASE64 + "{40,}"),
    ("aws_key_id", "ASIA ABIA ACCA", r"(?=[A-Z]{0,15}\d)[A-Z0-9]{16}\b"),
    ("brevo_key", "xkeysib- xsmtpsib-", SLUG + "{40,}"),
    ("buildkite_token", "bkua_", HEX + "{40,}"),
    ("cerebras_key", "csk-", ALNUM + "{30,}"),
    ("circleci_token", "CCIPAT_ CCIPRJ_", r"\w{40,}"),
    ("databricks_token", "dapi", HEX + "{32,}"),
    ("digitalocean_token", "dor_v1_", ALNUM + "{20,}"),
    ("docker_token", "dckr_pat_ dckr_oat_", SLUG + "{20,}"),
    ("doppler_token", "dp.pt. dp.st. dp.sa. dp.ct.", r"[\w.-]{30,}"),
    ("dropbox_token", "sl.u.", SLUG + "{40,}"),
    ("dynatrace_token", "dt0c01. dt0s01.", r"[A-Z0-9.]{40,}"),
    ("figma_token", "figd_", SLUG + "{20,}"),
    ("fly_token", "fo1_ fm2_", r"[\w+/=-]{40,}"),
    ("gitlab_token", _GITLAB, SLUG + r"{10,}(?:\.[\w-]+){0,3}"),
    ("google_client_secret", "GOCSPX-", SLUG + "{10,}"),
    ("google_oauth_token", "ya29. 1//0", r"[\w-][\w.-]{24,}"),
    ("grafana_token", "glsa_ glc_", r"[\w+/=]{30,}"),
    ("jina_key", "jina_", r"(?=[a-z]{0,9}\d)[\w-]{40,}"),
    ("langsmith_key", "lsv2_pt_ lsv2_sk_", r"\w{20,}"),
    ("linear_key", "lin_api_ lin_oauth_", ALNUM + "{20,}"),
    ("mailgun_key", "key-", HEX + r"{32}\b"),
    ("matrix_token", "syt_", ALNUM + r"{2,}_[A-Za-z]{20}_\w+"),
    ("netlify_token", "nfp_", ALNUM + "{30,}"),
    ("new_relic_key", "NRAK- NRII-", SLUG + "{24,}"),
    ("notion_token", "secret_", ALNUM + "{43}"),
    ("nvidia_key", "nvapi-", SLUG + "{20,}"),
    ("onepassword_token", "ops_eyJ", r"[\w+/=-]{30,}"),
    ("pinecone_key", "pcsk_", r"\w{30,}"),
    ("planetscale_token", "pscale_tkn_ pscale_pw_ pscale_oauth_", SLUG + "{20,}"),
    ("posthog_key", "phx_", ALNUM + "{30,}"),
    ("postman_key", "PMAK-", SLUG + "{30,}"),
    ("pulumi_token", "pul-", HEX + "{40}"),
    ("render_key", "rnd_", ALNUM + "{24,}"),
    ("rubygems_key", "rubygems_", HEX + "{40,}"),
    ("sentry_token", "sntrys_ sntryu_", r"[\w+/=]{30,}"),
    ("shopify_token", "shpat_ shpca_ shppa_ shpss_", ALNUM + "{20,}"),
    ("slack_token", "xoxc- xoxd- xoxe-", r"[\w%-]{10,}"),
    ("sonar_token", "sqp_ squ_ sqa_", HEX + "{40}"),
    ("square_token", "sq0atp- sq0csp-", SLUG + "{20,}"),
    ("stripe_key", "rk_test_ whsec_", BASE64 + "{16,}"),
    ("supabase_key", "sbp_ sb_secret_", NOT_SNAKE_CASE + SLUG + "{20,}"),
    ("tailscale_key", "tskey-", SLUG + "{20,}"),
    ("tavily_key", "tvly-dev- tvly-prod-", SLUG + "{16,}"),
    ("vault_token", "hvs. hvb. hvr.", SLUG + "{20,}"),
)

# After `_` or `-`, as in `backup-sk-...`, a prefix counts only before a long run with a digit.
_START = WORD_START + rf"(?:(?<![_-])|(?={SLUG}{{0,16}}{ALNUM}{{20}})(?={SLUG}{{0,48}}\d))"
# A short body that runs on, as in `hf_transformers_cache`, is a part of a name.
_END = rf"(?:(?!{SLUG})|(?<={ALNUM}{{16}}))"
_PREFIXES = " ".join(prefixes for _, prefixes, _ in SHARED_WITH_HERMES + BEYOND_HERMES).split()
_TELLING = [prefix for prefix in _PREFIXES if len(prefix) >= 4]


def _any_of(prefixes: list[str]) -> str:
    return "|".join(map(re.escape, prefixes))


def _is_issued(match: re.Match[str]) -> bool:
    # In a long stretch of base64, a short prefix turns up by chance. A Fernet token is ciphertext.
    if match.string.endswith(("_", "-", "+", "/"), 0, match.start()) or match[1] == "gAAAA":
        return False
    if match[1] in ("AKIA", "ASIA"):
        return not is_example(match[0])
    return looks_real(match[2]) and not is_example(match[0])


def _prefixed(family: str, prefixes: str, body: str, *, shared: bool) -> Shape:
    anchors = prefixes.split()
    pattern = f"{_START}({_any_of(anchors)})((?>{body})){_END}"
    return Shape(family, anchors, pattern, keep_ends if shared else hide, _is_issued, shared)


RULES = (
    *(_prefixed(*row, shared=True) for row in SHARED_WITH_HERMES),
    *(_prefixed(*row, shared=False) for row in BEYOND_HERMES),
    # A key that a preview has cut below its length.
    Shape(
        "cut_off_key",
        _TELLING,
        rf"""{_START}(?:{_any_of(_TELLING)})({SLUG}{{8,40}}+)(?=\.\.\.|…|['"]|$)""",
        only_if=lambda match: looks_random(match[1]),
    ),
    # A key that a line break or a tab has cut, where its first part alone is too short or not all.
    Shape(
        "wrapped_key",
        [prefix for prefix in _PREFIXES if prefix.endswith(("-", "_"))],
        rf"{_START}(?:{_any_of(_PREFIXES)})"
        rf"({SLUG}{{0,9}}+\r?\n|{SLUG}{{0,19}}+\t)({SLUG}{{6,}}+)(?!=)",
        only_if=lambda match: looks_random(match[1].strip() + match[2]),
    ),
    Shape(
        "zhipu_key",
        ["".join(end) + "." for end in product("0abcdef", repeat=3)],
        rf"(?<![\w.-]){HEX}{{32}}\.({ALNUM}{{16,}}+)(?![\w-]|\.\w)",
        certain=lambda match: looks_real(match[1]),
        lead=string.hexdigits,
    ),
    # Hermes masks the key's id, before the second dot, and leaves the key.
    Shape("sendgrid_key", ["SG."], rf"{WORD_START}SG\.{SLUG}{{10,64}}\.(?P<secret>{SLUG}{{16,}})"),
    Shape("langfuse_public_key", ["pk-lf-"], rf"{WORD_START}pk-lf-[A-Za-z0-9-]{{8,}}"),
    Shape("meta_token", ["EAA"], rf"(?<![\w+/-])EAA[B-Z]{ALNUM}{{90,}}+(?![+/=_-])"),
    Shape("resend_key", ["re_"], rf"{WORD_START}re_{ALNUM}{{8}}_{ALNUM}{{24,}}"),
    # Keys whose mark is not at their start.
    *(
        Shape(family, anchors, WORD_START + pattern, lead=string.ascii_letters + string.digits)
        for family, anchors, pattern in (
            ("azure_client_secret", ["0Q~"], r"[\w~.-]{3}\dQ~[\w~.-]{31,34}"),
            ("mailchimp_key", ["-us0"], HEX + r"{32}-us\d\d?\b"),
            ("terraform_token", [".atlasv0."], rf"{ALNUM}{{14}}\.atlasv1\.{SLUG}{{40,}}"),
        )
    ),
    Shape(
        "jwt",
        ["eyJ"],
        rf"(?:{WORD_START}|(?={SLUG}{{13,200}}+\.[\w=-]{{4}}))eyJ{SLUG}{{10,}}(?:\.[\w=-]{{4,}}){{0,4}}",
        keep_ends,
        lambda match: match[0].count(".") == 2 and looks_real(match[0].rpartition(".")[2]),
    ),
    Shape(
        "telegram_token",
        ["00000000:"],
        rf"\d{{8,}}+:({SLUG}{{30,}})",
        lambda token: f"{token.partition(':')[0]}:{HIDDEN}",
        lambda match: match[1].startswith("AA") and looks_real(match[1]),
        lead=string.digits,
    ),
    # A bot's id in base64, six characters of time, and a signature.
    Shape(
        "discord_token",
        # Three digits of it. With two, "code" and "note" would be anchors.
        list(map("".join, product(("MT", "OD", "OT", "Nz"), "AEIMQUYcgk", "wxyz0"))),
        rf"{WORD_START}[MNO]{SLUG}{{23,27}}\.{SLUG}{{6}}\.({SLUG}{{27,}})",
        certain=lambda match: looks_real(match[1]),
    ),
)
