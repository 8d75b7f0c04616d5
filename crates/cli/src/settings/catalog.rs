//! Every setting, declared once. `hermit settings` and `docs/settings.md` are made from this.

pub struct Setting {
    pub name: &'static str,
    /// Empty where there is none.
    pub default: &'static str,
    pub help: &'static str,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Handed on to reviewers.
    Shared,
    /// A secret that is handed on to reviewers, and never in a pod's specification.
    Secret,
    /// Never leaves the process that was given it.
    Private,
    /// A secret that no reviewer gets.
    Guarded,
}

impl Scope {
    pub fn reaches_reviewers(self) -> bool {
        matches!(self, Self::Shared | Self::Secret)
    }

    pub fn is_secret(self) -> bool {
        matches!(self, Self::Secret | Self::Guarded)
    }
}

macro_rules! catalog {
    ($($group:literal { $($scope:ident $constant:ident = $name:literal, $default:literal, $help:literal;)+ })+) => {
        $($(pub const $constant: Setting =
            Setting { name: $name, default: $default, help: $help, scope: Scope::$scope };)+)+
        pub const GROUPS: &[(&str, &[Setting])] = &[$(($group, &[$($constant),+])),+];
    };
}

catalog! {
    "Forge" {
        Shared GIT_PROVIDER = "HERMIT_GIT_PROVIDER", "",
            "The kind of forge: `github`, `gitlab` or `gitea`. Required to serve.";
        Shared GIT_HOST_URL = "HERMIT_GIT_HOST_URL", "",
            "The forge's address, with or without its API path. Required to serve.";
        Guarded GITHUB_TOKEN = "HERMIT_GITHUB_TOKEN", "", "The token that posts comments on GitHub.";
        Private GITHUB_APP_ID = "HERMIT_GITHUB_APP_ID", "",
            "The App ID of a GitHub App to serve as. With its key, it replaces the write and the read token.";
        Private GITHUB_APP_PRIVATE_KEY_PATH = "HERMIT_GITHUB_APP_PRIVATE_KEY_PATH", "",
            "The file with the App's private key, in PKCS#1 or PKCS#8.";
        Guarded GITHUB_APP_PRIVATE_KEY = "HERMIT_GITHUB_APP_PRIVATE_KEY", "",
            "That key itself, in place of the file.";
        Guarded GITLAB_TOKEN = "HERMIT_GITLAB_TOKEN", "", "The token that posts comments on GitLab.";
        Guarded GITEA_TOKEN = "HERMIT_GITEA_TOKEN", "", "The token that posts comments on Gitea.";
        Secret GIT_READ_TOKEN = "HERMIT_GIT_READ_TOKEN", "",
            "The read-only token with which reviewers fetch code. Required to serve, except as a GitHub App.";
        Secret GIT_READ_USER = "HERMIT_GIT_READ_USER", "",
            "The user name that goes with the read token. Only a GitLab deploy token needs one.";
    }
    "Model" {
        Shared VLLM_ENDPOINT = "HERMIT_VLLM_ENDPOINT", "",
            "The model server's address, such as `http://localhost:8000`, with or without `/v1`. Required.";
        Shared MODEL = "HERMIT_MODEL", "",
            "The model's name. Required to serve; `hermit review` needs it where the server has several.";
        Secret VLLM_API_KEY = "HERMIT_VLLM_API_KEY", "", "The model server's API key, if it has one.";
        Shared MODEL_CONTEXT = "HERMIT_MODEL_CONTEXT", "",
            "The context size in tokens, in place of what the server reports. Where it reports none, 8192 is assumed.";
        Shared MODEL_OUTPUT_TOKENS = "HERMIT_MODEL_OUTPUT_TOKENS", "16384",
            "The most tokens that a reply may take, thinking included. At most half the context is asked for.";
        Shared MODEL_CONCURRENCY = "HERMIT_MODEL_CONCURRENCY", "",
            "How many requests one review may have under way. By default [what suits the server](models.md#requests-at-once): 32 for vLLM and SGLang, llama.cpp's slots, else 4.";
        Shared MAX_MODEL_REQUESTS = "HERMIT_MAX_MODEL_REQUESTS", "",
            "How many requests all of a server's reviews may have under way together: see [sharing a GPU](serve.md#sharing-a-gpu). By default there is no such limit.";
        Private MODEL_OUTAGE_SECONDS = "HERMIT_MODEL_OUTAGE_SECONDS", "3600",
            "For how long the server tries a review again while the model is down or overloaded. With 0 it never does.";
        Shared MODEL_TIMEOUT_SECONDS = "HERMIT_MODEL_TIMEOUT_SECONDS", "600",
            "How long the model server may send nothing, its queue included.";
        Secret MODEL_EXTRA_BODY = "HERMIT_MODEL_EXTRA_BODY", "",
            "A JSON object of fields to add to each request, such as `{\"reasoning_effort\": \"low\"}`.";
    }
    "opencode" {
        Private ENGINE = "HERMIT_ENGINE", "",
            "`builtin` or `opencode`. By default `opencode` if any setting below is set, else `builtin`.";
        Shared OPCODE_BIN = "HERMIT_OPCODE_BIN", "opencode",
            "The program, as a path or a name on `PATH`. A pod with an init container runs that one's copy.";
        Shared OPCODE_ARGS = "HERMIT_OPCODE_ARGS", "run",
            "Its arguments, separated by spaces. HERMIT sets the format, agent, model and title itself.";
        Private OPCODE_INIT_IMAGE = "HERMIT_OPCODE_INIT_IMAGE", "ghcr.io/anomalyco/opencode:latest",
            "The image from which an init container copies opencode. Set it to the empty string if the pods' own image has opencode.";
        Private OPCODE_INIT_BIN_PATH = "HERMIT_OPCODE_INIT_BIN_PATH", "/usr/local/bin/opencode",
            "Where that image has the program.";
        Shared OPCODE_TIMEOUT_SECONDS = "HERMIT_OPCODE_TIMEOUT_SECONDS", "900",
            "How long opencode may work on one review, all its runs together.";
        Shared OPCODE_MAX_STEPS = "HERMIT_OPCODE_MAX_STEPS", "20",
            "How many requests to the model one run may make.";
    }
    "Review" {
        Shared REVIEW_RULES = "HERMIT_REVIEW_RULES", "",
            "Instructions that are added to HERMIT's own.";
        Shared POLICY_FILE_PATH = "HERMIT_POLICY_FILE_PATH", "AGENTS.md",
            "The repository's policy file, read from the target branch. One at the same path under a folder applies to that folder.";
        Private CENTRAL_CONFIG_PATH = "HERMIT_CENTRAL_CONFIG_PATH", "",
            "The operator's [central file](config.md#the-central-file) of settings and locks by repository, read at start.";
        Shared EFFORT = "HERMIT_EFFORT", "standard",
            "`quick` for one request a unit, `standard` to add look-ups and a check of each finding, or `deep` for three passes.";
        Shared MAX_REVIEW_TOKENS = "HERMIT_MAX_REVIEW_TOKENS", "4000000",
            "The tokens that one review may spend, cached ones included. No request is sent past this; replies under way may still finish.";
        Shared MAX_REVIEW_REQUESTS = "HERMIT_MAX_REVIEW_REQUESTS", "1000",
            "The requests that one review may send to the model.";
        Shared MAX_FINDINGS = "HERMIT_MAX_FINDINGS", "25",
            "The most findings in a review. The gravest are kept and the rest counted. The checks that need no model may add as many.";
        Private INLINE_SEVERITY = "HERMIT_INLINE_SEVERITY", "major",
            "The lowest severity that opens a thread: `critical`, `major` or `minor`. Lesser findings are folded in the summary.";
        Shared REPORT_TIMEOUT_SECONDS = "HERMIT_REPORT_TIMEOUT_SECONDS", "1800",
            "How long a review may take once it has started. What was found by then is given as a partial review.";
    }
    "Conversation" {
        Guarded MARKER_KEY = "HERMIT_MARKER_KEY", "",
            "The keys that sign what HERMIT remembers in its comments, separated by commas. The first signs, and all verify. By default the job id key, or with none the write token.";
        Private TRIGGER_TAGS = "HERMIT_TRIGGER_TAGS", "@hermit",
            "The words that call HERMIT in a comment, separated by commas.";
        Private REQUEST_ACCESS = "HERMIT_REQUEST_ACCESS", "write",
            "Who may request a review or ask a question: `write` for people with write access, or `anyone`.";
        Private MAX_REQUESTS_PER_PULL = "HERMIT_MAX_REQUESTS_PER_PULL", "50",
            "How many requests, questions and replies HERMIT takes on one pull request. Pushes do not count.";
        Private COMMIT_STATUS = "HERMIT_COMMIT_STATUS", "false",
            "Set a commit status named `hermit` after each review.";
        Private COMMIT_STATUS_FAIL_ON = "HERMIT_COMMIT_STATUS_FAIL_ON", "",
            "The lowest severity of an open finding that fails that status. By default no finding does.";
    }
    "Master" {
        Guarded WEBHOOK_SECRET = "HERMIT_WEBHOOK_SECRET", "",
            "The webhook's secret, of at least 16 characters. Required to serve.";
        Guarded PREVIOUS_WEBHOOK_SECRET = "HERMIT_PREVIOUS_WEBHOOK_SECRET", "",
            "A second secret that is accepted during [a rotation](doctor.md#rotating-the-secret).";
        Private WEBHOOK_URL = "HERMIT_WEBHOOK_URL", "",
            "The master's address as the forge reaches it, with or without `/webhook/…`. For `hermit hook install` and `hermit doctor`.";
        Guarded FORGE_ADMIN_TOKEN = "HERMIT_FORGE_ADMIN_TOKEN", "",
            "A token that may manage webhooks. Give it to those two commands alone: a master refuses to start with it.";
        Guarded JOB_ID_SIGNING_KEY = "HERMIT_JOB_ID_SIGNING_KEY", "",
            "The key from which job ids are derived. By default the webhook's secret.";
        Private HOST = "HERMIT_HOST", "0.0.0.0", "The address to listen on.";
        Private PORT = "HERMIT_PORT", "8080", "The port to listen on. With 0 a free one is chosen and logged.";
        Private MASTER_URL = "HERMIT_MASTER_URL", "",
            "Where reviewers send their reports. Required for pods; local reviewers use the master's own port.";
        Private STATE_DIR = "HERMIT_STATE_DIR", "hermit-state",
            "The folder for the admin token and, with local reviewers, the job database, their cache and their scratch space. One master uses it at a time.";
        Private FETCH_CACHE_MIB = "HERMIT_FETCH_CACHE_MIB", "4096",
            "How much fetched code local reviewers [keep between reviews](serve.md#the-cache-of-fetched-code), in MiB. With 0 they keep none, and what they kept is deleted.";
        Private POD_SPAWNER = "HERMIT_POD_SPAWNER", "",
            "Where reviewers run: `k8s` for pods, or `local` (also `fake`) for child processes. By default `k8s` in a cluster or with `HERMIT_KUBE_CONFIG`.";
        Private JOB_RETENTION_DAYS = "HERMIT_JOB_RETENTION_DAYS", "7",
            "How long a finished job is remembered, so that a redelivery does nothing.";
        Private PUSH_QUIET_SECONDS = "HERMIT_PUSH_QUIET_SECONDS", "5",
            "A push that comes within this time of another waits as long for the next, so that a quick run of them makes one review. Any other starts at once.";
        Private POLL_SECONDS = "HERMIT_POLL_SECONDS", "600",
            "The pause between [looks for what no delivery told of](serve.md#catching-up-and-polling). With 0 there are none, not even at the start.";
        Private REPOSITORIES = "HERMIT_REPOSITORIES", "",
            "Repositories to look through beside those that send deliveries: full names such as `shop/api`, separated by commas.";
        Private MAX_CONCURRENT_JOBS = "HERMIT_MAX_CONCURRENT_JOBS", "20",
            "How many reviewers each master may have at once. Further jobs wait their turn.";
        Private MAX_QUEUED_JOBS = "HERMIT_MAX_QUEUED_JOBS", "10000",
            "How many jobs may be unfinished. Further deliveries get 503.";
        Private MAX_BODY_BYTES = "HERMIT_MAX_BODY_BYTES", "10485760",
            "The largest delivery or report. A larger one gets 413.";
        Private RATE_LIMIT_PER_IP = "HERMIT_RATE_LIMIT_PER_IP", "60",
            "How many requests from one address may fail authentication in a window. Further ones get 429.";
        Private RATE_LIMIT_GLOBAL = "HERMIT_RATE_LIMIT_GLOBAL", "600",
            "The same, for all addresses together.";
        Private RATE_LIMIT_WINDOW_SECONDS = "HERMIT_RATE_LIMIT_WINDOW_SECONDS", "60",
            "The window of both rate limits.";
        Private TRUST_X_FORWARDED_FOR = "HERMIT_TRUST_X_FORWARDED_FOR", "false",
            "Take the client's address from the last entry of `X-Forwarded-For`. Only behind a proxy that sets it.";
    }
    "Admin page" {
        Private ADMIN_HOST = "HERMIT_ADMIN_HOST", "127.0.0.1",
            "The address on which the [admin page](operations.md) listens.";
        Private ADMIN_PORT = "HERMIT_ADMIN_PORT", "8091",
            "Its port. With 0, or where the default is taken, a free one is chosen and logged.";
        Guarded ADMIN_TOKEN = "HERMIT_ADMIN_TOKEN", "",
            "Its token, of at least 16 characters. By default one is generated, and kept in `admin-token` in `HERMIT_STATE_DIR`.";
        Private ADMIN_URL = "HERMIT_ADMIN_URL", "",
            "Where `hermit jobs` finds the admin port. By default that of the master which uses `HERMIT_STATE_DIR`.";
    }
    "Kubernetes" {
        Private KUBE_CONFIG = "HERMIT_KUBE_CONFIG", "",
            "The path of a kubeconfig, for a master outside the cluster.";
        Private POD_NAMESPACE = "HERMIT_POD_NAMESPACE", "",
            "The namespace of reviewers' pods, job Secrets and Leases. By default the master's own, or the kubeconfig's.";
        Private INSTANCE = "HERMIT_INSTANCE", "hermit",
            "A name that the masters of one installation share, and no other in the namespace has.";
        Private POD_IMAGE = "HERMIT_POD_IMAGE", "", "The image of reviewers' pods. Required for pods.";
        Private POD_IMAGE_PULL_POLICY = "HERMIT_POD_IMAGE_PULL_POLICY", "IfNotPresent",
            "`Always`, `IfNotPresent` or `Never`, for opencode's image too.";
        Private POD_IMAGE_PULL_SECRETS = "HERMIT_POD_IMAGE_PULL_SECRETS", "",
            "The names of Secrets for pulling images, separated by commas.";
        Private POD_SERVICE_ACCOUNT = "HERMIT_POD_SERVICE_ACCOUNT", "",
            "The pods' ServiceAccount. It needs no rights, and its token is never mounted.";
        Private POD_RUN_AS_USER = "HERMIT_POD_RUN_AS_USER", "",
            "The pods' user id. By default 65532, or on OpenShift the one that it assigns.";
        Private POD_CPU_REQUEST = "HERMIT_POD_CPU_REQUEST", "200m", "The CPU that a pod requests.";
        Private POD_MEMORY_REQUEST = "HERMIT_POD_MEMORY_REQUEST", "512Mi", "The memory that a pod requests.";
        Private POD_CPU_LIMIT = "HERMIT_POD_CPU_LIMIT", "1", "The most CPU that a pod may use.";
        Private POD_MEMORY_LIMIT = "HERMIT_POD_MEMORY_LIMIT", "2Gi", "The most memory that a pod may use.";
        Private WORKSPACE = "HERMIT_WORKSPACE", "/workspace",
            "The one folder in which a pod may write. The commits and opencode's empty directory go there.";
        Private POD_WORKSPACE_SIZE = "HERMIT_POD_WORKSPACE_SIZE", "10Gi", "The most that the workspace may hold.";
        Private POD_CA_CONFIGMAP = "HERMIT_POD_CA_CONFIGMAP", "",
            "A ConfigMap with the CA bundle for pods, under the file name of `HERMIT_CA_BUNDLE_PATH`. With no ConfigMap or Secret, pods get a copy of the master's bundle.";
        Private POD_CA_SECRET = "HERMIT_POD_CA_SECRET", "", "The same from a Secret, where no ConfigMap is named.";
        Private POD_CA_MOUNT_PATH = "HERMIT_POD_CA_MOUNT_PATH", "",
            "The folder in which pods get that ConfigMap or Secret. By default that of `HERMIT_CA_BUNDLE_PATH`.";
        Private POD_LABELS = "HERMIT_POD_LABELS", "", "More labels for pods, as a JSON object.";
        Private POD_ANNOTATIONS = "HERMIT_POD_ANNOTATIONS", "", "More annotations for pods, as a JSON object.";
        Private POD_NODE_SELECTOR = "HERMIT_POD_NODE_SELECTOR", "", "The pods' `nodeSelector`, as JSON.";
        Private POD_TOLERATIONS = "HERMIT_POD_TOLERATIONS", "", "The pods' `tolerations`, as JSON.";
        Private POD_AFFINITY = "HERMIT_POD_AFFINITY", "", "The pods' `affinity`, as JSON.";
        Private POD_TOPOLOGY_SPREAD = "HERMIT_POD_TOPOLOGY_SPREAD", "", "The pods' `topologySpreadConstraints`, as JSON.";
        Private POD_HOST_ALIASES = "HERMIT_POD_HOST_ALIASES", "", "The pods' `hostAliases`, as JSON.";
        Private POD_PRIORITY_CLASS = "HERMIT_POD_PRIORITY_CLASS", "", "The pods' `priorityClassName`.";
        Private POD_RUNTIME_CLASS = "HERMIT_POD_RUNTIME_CLASS", "", "The pods' `runtimeClassName`, such as that of gVisor or Kata.";
        Private POD_SCHEDULE_SECONDS = "HERMIT_POD_SCHEDULE_SECONDS", "60",
            "How long each of a job's three pods may wait for a node. Time spent behind other reviewers does not count.";
        Private POD_START_SECONDS = "HERMIT_POD_START_SECONDS", "600",
            "How long a pod may take to start on its node, pulling its images included.";
    }
    "Network and logs" {
        Shared CA_BUNDLE_PATH = "HERMIT_CA_BUNDLE_PATH", "",
            "A PEM file of the CAs to trust, in place of the system's, for the forge, git and the model.";
        Secret HTTPS_PROXY = "HTTPS_PROXY", "", "The proxy for `https` addresses.";
        Secret HTTP_PROXY = "HTTP_PROXY", "", "The proxy for `http` addresses.";
        Secret ALL_PROXY = "ALL_PROXY", "", "The proxy where the two above are not set.";
        Shared NO_PROXY = "NO_PROXY", "",
            "Hosts, domains and CIDR ranges to reach without a proxy, separated by commas.";
        Shared LOG_LEVEL = "HERMIT_LOG_LEVEL", "info", "`error`, `warning`, `info`, `debug` or `trace`.";
        Shared LOG_FORMAT = "HERMIT_LOG_FORMAT", "text",
            "`text`, or `json` for [one object a line](operations.md#logs) from masters and reviewers.";
    }
}
