package guard

// A credential says where one tool keeps its login, and what else can carry it.
//
// A location starts with "~/" or with a variable, and may hold globs. One that starts with an XDG
// variable counts under its default as well. One whose variable is unset is skipped.
type credential struct {
	tool string
	// files are guarded.
	files []string
	// mixed hold a login among settings that the tool needs, and are masked.
	mixed []string
	// settings are masked too, but only while they hold a login. Most do not.
	settings []string
	// pointers find the logins that the tool's own configuration has moved.
	pointers []pointer
	// variables carry the login, and are withheld. They are names or patterns.
	variables []string
}

// credentials is the one table of logins and histories, by the purpose that plan shows. Each
// agent's own are in its Agent.
var credentials = []struct {
	why   string
	id    RuleID
	tools []credential
}{
	{why: "SSH private keys", tools: []credential{
		// Private keys have arbitrary names, so the directory is closed but for publicSSHFiles.
		{tool: "SSH", files: []string{"~/.ssh/*"}, pointers: []pointer{{[]string{"~/.ssh/config"}, sshIdentities}}},
	}},
	{why: "GPG private keys", tools: []credential{
		{tool: "GPG", files: []string{"{~/.gnupg,$GNUPGHOME}/{private-keys-v1.d,secring.gpg,openpgp-revocs.d}"}},
	}},
	{why: "cloud and cluster logins", tools: []credential{
		{
			tool:      "AWS",
			files:     []string{"~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "$AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "~/.boto", "$BOTO_CONFIG", "~/.s3cfg", "$S3CMD_CONFIG"},
			pointers:  []pointer{{[]string{"~/.aws/config", "$AWS_CONFIG_FILE"}, valuesOf("web_identity_token_file")}},
			variables: []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"},
		},
		{
			tool:      "Google Cloud",
			files:     []string{"$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "$CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "$CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"},
			pointers:  []pointer{{[]string{"{$XDG_CONFIG_HOME/gcloud,$CLOUDSDK_CONFIG}/configurations/*"}, valuesOf("credential_file_override", "access_token_file")}},
			variables: []string{"CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON"},
		},
		{
			tool:      "Azure",
			files:     []string{"~/.azure", "$AZURE_CONFIG_DIR", "$AZURE_CLIENT_CERTIFICATE_PATH", "$AZURE_FEDERATED_TOKEN_FILE"},
			variables: []string{"{AZURE,ARM}_CLIENT_{SECRET,CERTIFICATE_PASSWORD}", "AZURE_PASSWORD", "AZURE_STORAGE_{KEY,CONNECTION_STRING,SAS_TOKEN}", "ARM_ACCESS_KEY", "AZURE_DEVOPS_EXT_PAT"},
		},
		{tool: "Kubernetes", files: []string{"~/.kube", "$KUBECONFIG"}, pointers: []pointer{{[]string{"~/.kube/config", "$KUBECONFIG"}, kubeKeys}}, variables: []string{"HELM_KUBETOKEN"}},
		{tool: "Oracle Cloud", files: []string{"~/.oci", "$OCI_CLI_CONFIG_FILE", "$OCI_CLI_KEY_FILE"}, pointers: []pointer{{[]string{"~/.oci/config", "$OCI_CLI_CONFIG_FILE"}, valuesOf("key_file", "security_token_file")}}, variables: []string{"OCI_CLI_KEY_CONTENT"}},
		{tool: "Vault", files: []string{"~/.vault-token"}, variables: []string{"VAULT_TOKEN"}},
		{tool: "Terraform", files: []string{"~/.terraformrc", "$TF_CLI_CONFIG_FILE", "~/.terraform.d/credentials.tfrc.json"}, variables: []string{"TF_TOKEN_*", "TFE_TOKEN"}},
		{tool: "Pulumi", files: []string{"{~/.pulumi,$PULUMI_HOME,$PULUMI_CREDENTIALS_PATH}/credentials.json", "$PULUMI_CONFIG_PASSPHRASE_FILE"}, variables: []string{"PULUMI_ACCESS_TOKEN", "PULUMI_CONFIG_PASSPHRASE"}},
		{tool: "Fly.io", files: []string{"{~/.fly,$FLY_CONFIG_DIR}/config.yml"}, variables: []string{"FLY_{API,ACCESS}_TOKEN"}},
		{tool: "DigitalOcean", files: []string{"$XDG_CONFIG_HOME/doctl"}, variables: []string{"DIGITALOCEAN_{ACCESS_TOKEN,TOKEN}"}},
		{tool: "Hetzner", files: []string{"$XDG_CONFIG_HOME/hcloud", "$HCLOUD_CONFIG"}, variables: []string{"HCLOUD_TOKEN"}},
		{tool: "Wrangler", files: []string{"{~,$XDG_CONFIG_HOME}/.wrangler/config"}, variables: []string{"{CLOUDFLARE,CF}_API_{TOKEN,KEY}"}},
		{tool: "Vercel", files: []string{"{$XDG_DATA_HOME/com.vercel.cli,~/.vercel,~/.now}/auth.json"}, variables: []string{"VERCEL_TOKEN"}},
		{tool: "Netlify", files: []string{"{$XDG_CONFIG_HOME/netlify,~/.netlify}/config.json"}, variables: []string{"NETLIFY_AUTH_TOKEN"}},
		{tool: "Firebase", files: []string{"$XDG_CONFIG_HOME/{configstore/firebase-tools.json,firebase}"}, variables: []string{"FIREBASE_TOKEN"}},
		{tool: "Heroku", variables: []string{"HEROKU_API_KEY"}}, // its login is in .netrc
		{tool: "Databricks", files: []string{"~/.databrickscfg", "~/.databricks/token-cache.json", "$DATABRICKS_CONFIG_FILE"}, variables: []string{"DATABRICKS_{TOKEN,CLIENT_SECRET,PASSWORD}"}},
		{tool: "rclone", files: []string{"$XDG_CONFIG_HOME/rclone", "~/.rclone.conf", "$RCLONE_CONFIG"}, variables: []string{"RCLONE_CONFIG_PASS"}},
		{tool: "SOPS", files: []string{"$XDG_CONFIG_HOME/sops/age", "$SOPS_AGE_KEY_FILE"}, variables: []string{"SOPS_AGE_KEY"}},
		{tool: "PostgreSQL", files: []string{"~/.pgpass", "$PGPASSFILE", "~/.postgresql/postgresql.key", "$PGSSLKEY"}, settings: []string{"~/.pg_service.conf", "$PGSERVICEFILE"}, pointers: []pointer{{[]string{"~/.pg_service.conf", "$PGSERVICEFILE"}, valuesOf("passfile", "sslkey")}}, variables: []string{"PGPASSWORD"}},
		{tool: "MySQL", files: []string{"~/.my.cnf", "~/.mylogin.cnf", "$MYSQL_TEST_LOGIN_FILE"}, variables: []string{"MYSQL_PWD"}},
	}},
	{why: "registry and forge logins", tools: []credential{
		{tool: "netrc", files: []string{"~/.netrc", "$NETRC"}, pointers: []pointer{{[]string{"{~,$CURL_HOME}/.curlrc", "$XDG_CONFIG_HOME/curlrc"}, valuesOf("netrc-file", "--netrc-file")}}},
		{tool: "git", files: []string{"~/.git-credentials", "$XDG_CONFIG_HOME/git/credentials", "$GIT_SSL_KEY"}, pointers: []pointer{{[]string{"~/.gitconfig", "$XDG_CONFIG_HOME/git/config", "$GIT_CONFIG_GLOBAL"}, gitLogins}}},
		{tool: "GitHub", mixed: []string{"{$XDG_CONFIG_HOME/gh,$GH_CONFIG_DIR}/hosts.yml"}, files: []string{"$XDG_CONFIG_HOME/hub", "$HUB_CONFIG"}, variables: []string{"{GH,GITHUB}_{TOKEN,ENTERPRISE_TOKEN}", "GITHUB_PERSONAL_ACCESS_TOKEN", "HOMEBREW_GITHUB_API_TOKEN"}},
		{tool: "GitLab", files: []string{"$XDG_CONFIG_HOME/glab-cli", "$GLAB_CONFIG_DIR/config.yml"}, variables: []string{"GITLAB_{TOKEN,ACCESS_TOKEN}", "CI_JOB_TOKEN"}},
		{tool: "Docker", mixed: []string{"{~/.docker,$DOCKER_CONFIG}/config.json"}, variables: []string{"DOCKER_AUTH_CONFIG"}},
		{tool: "Podman", files: []string{"{$XDG_CONFIG_HOME,$XDG_RUNTIME_DIR}/containers/auth.json", "$REGISTRY_AUTH_FILE"}},
		{tool: "Helm", files: []string{"{$XDG_CONFIG_HOME/helm,$HELM_CONFIG_HOME}/registry", "$HELM_REGISTRY_CONFIG"}},
		{
			tool:      "npm",
			settings:  []string{"~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "$NPM_CONFIG_GLOBALCONFIG", "$npm_config_globalconfig"},
			pointers:  []pointer{{[]string{"~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig"}, npmKeys}},
			variables: []string{"NPM_TOKEN", "NODE_AUTH_TOKEN", "npm_config_*_{auth,authToken,authtoken,password}", "NPM_CONFIG_*_{AUTH,AUTHTOKEN,PASSWORD}"},
		},
		{tool: "pnpm", settings: []string{"$XDG_CONFIG_HOME/pnpm/{rc,auth.ini}"}},
		{tool: "Yarn", settings: []string{"~/.yarnrc.yml", "~/.yarnrc"}, variables: []string{"YARN_NPM_AUTH_{TOKEN,IDENT}"}},
		{tool: "Bun", settings: []string{"{~,$XDG_CONFIG_HOME}/.bunfig.toml"}, variables: []string{"BUN_CONFIG_TOKEN"}},
		{tool: "PyPI", mixed: []string{"~/.pypirc"}, settings: []string{"{$XDG_CONFIG_HOME/pip,~/.pip}/pip.conf", "$PIP_CONFIG_FILE"}, variables: []string{"{TWINE,FLIT}_PASSWORD", "HATCH_INDEX_AUTH"}},
		{tool: "Poetry", files: []string{"{$XDG_CONFIG_HOME/pypoetry,$POETRY_CONFIG_DIR}/auth.toml"}, variables: []string{"POETRY_PYPI_TOKEN_*", "POETRY_HTTP_BASIC_*_PASSWORD"}},
		{tool: "uv", files: []string{"{$XDG_DATA_HOME/uv/credentials,$UV_CREDENTIALS_DIR}/credentials.toml"}, settings: []string{"$XDG_CONFIG_HOME/uv/uv.toml", "$UV_CONFIG_FILE"}, variables: []string{"UV_PUBLISH_{TOKEN,PASSWORD}", "UV_INDEX_*_PASSWORD"}},
		{tool: "conda", files: []string{"~/.continuum/anaconda-client/tokens"}, settings: []string{"~/.condarc", "$CONDARC"}, variables: []string{"ANACONDA_API_TOKEN"}},
		{tool: "Cargo", files: []string{"{~/.cargo,$CARGO_HOME}/credentials{,.toml}"}, settings: []string{"{~/.cargo,$CARGO_HOME}/config.toml"}, variables: []string{"CARGO_REGISTRY_TOKEN", "CARGO_REGISTRIES_*_TOKEN"}},
		{tool: "RubyGems", files: []string{"{~/.gem,$XDG_DATA_HOME/gem}/credentials"}, settings: []string{"~/.gemrc"}, variables: []string{"GEM_HOST_API_KEY"}},
		{tool: "Bundler", settings: []string{"{~/.bundle,$BUNDLE_USER_HOME}/config", "$BUNDLE_USER_CONFIG"}, variables: []string{"BUNDLE_*__{COM,ORG,NET,IO,DEV}"}},
		{tool: "Composer", files: []string{"{$XDG_CONFIG_HOME/composer,~/.composer,$COMPOSER_HOME}/auth.json"}, variables: []string{"COMPOSER_AUTH"}},
		{tool: "Maven", files: []string{"~/.m2/settings-security.xml"}, settings: []string{"~/.m2/settings.xml"}},
		{tool: "Gradle", settings: []string{"{~/.gradle,$GRADLE_USER_HOME}/gradle.properties"}},
		{tool: "NuGet", settings: []string{"{~/.nuget,$XDG_CONFIG_HOME}/NuGet/{NuGet.Config,nuget.config}"}, variables: []string{"NUGET_API_KEY", "NuGetPackageSourceCredentials_*", "VSS_NUGET_EXTERNAL_FEED_ENDPOINTS"}},
		{tool: "Hugging Face", files: []string{"{$XDG_CACHE_HOME/huggingface,$HF_HOME}/{token,stored_tokens}", "~/.huggingface/token", "$HF_TOKEN_PATH"}, variables: []string{"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}},
	}},
	{why: "keyrings", tools: []credential{
		{tool: "the desktop", files: []string{"$XDG_DATA_HOME/{keyrings,kwalletd,python_keyring}", "~/.pki/nssdb/key4.db"}},
		{tool: "pass", files: []string{"~/.password-store", "$PASSWORD_STORE_DIR", "$XDG_DATA_HOME/gopass/stores"}},
		{tool: "1Password", files: []string{"$XDG_CONFIG_HOME/{op,1Password}", "$OP_CONFIG_DIR"}, variables: []string{"OP_SESSION_*", "OP_{SERVICE_ACCOUNT,CONNECT}_TOKEN"}},
		{tool: "Bitwarden", files: []string{"$XDG_CONFIG_HOME/Bitwarden{, CLI}", "$BITWARDENCLI_APPDATA_DIR"}, variables: []string{"BW_{SESSION,CLIENTSECRET}", "BWS_ACCESS_TOKEN"}},
	}},
	{why: "the key to your desktop", tools: []credential{
		{tool: "X11", files: []string{"~/.Xauthority", "$XAUTHORITY", "~/.ICEauthority", "$ICEAUTHORITY"}},
	}},
	{why: "browser and chat profiles", tools: []credential{
		{tool: "Firefox", files: []string{"~/{.mozilla,.thunderbird,.librewolf,snap/firefox,.var/app/org.mozilla.firefox}", "$XDG_CONFIG_HOME/mozilla"}},
		{tool: "Chromium", files: []string{"{$XDG_CONFIG_HOME,$CHROME_CONFIG_HOME}/{google-chrome,google-chrome-beta,google-chrome-unstable,chromium}", "$XDG_CONFIG_HOME/{BraveSoftware,microsoft-edge,vivaldi,opera}", "~/snap/chromium", "~/.var/app/{com.google.Chrome,org.chromium.Chromium}"}},
		{tool: "chat", files: []string{"$XDG_CONFIG_HOME/{Slack,discord,Signal}", "~/snap/slack", "~/.var/app/{com.slack.Slack,com.discordapp.Discord,org.signal.Signal}"}},
	}},
	{why: "command histories", id: HistoryRule, tools: []credential{
		{
			tool:     "shells",
			files:    []string{"~/.{bash_history,sh_history,ash_history,history}", "{~,$ZDOTDIR}/.{zsh_history,zhistory,histfile}", "$HISTFILE", "$XDG_DATA_HOME/{fish/fish_history,atuin,mcfly,powershell/PSReadLine}", "$XDG_CONFIG_HOME/nushell/history.*"},
			pointers: []pointer{{[]string{"~/.{bashrc,bash_profile,profile}", "{~,$ZDOTDIR}/.{zshrc,zshenv}"}, valuesOf("HISTFILE", "export HISTFILE")}},
		},
		{
			tool:     "database clients",
			files:    []string{"~/.{psql,mysql,mariadb,sqlite,rediscli,valkeycli,duckdb}_history", "~/.{dbshell,mycli-history,mongodb/mongosh}", "$XDG_CONFIG_HOME/pgcli/history", "$XDG_STATE_HOME/sqlite_history", "$PSQL_HISTORY", "$MYSQL_HISTFILE", "$SQLITE_HISTORY", "$REDISCLI_HISTFILE"},
			pointers: []pointer{{[]string{"~/.psqlrc", "$PSQLRC"}, valuesOf(`\set HISTFILE`)}},
		},
		{tool: "interpreters", files: []string{"~/.{python,node_repl,irb}_history", "$PYTHON_HISTORY", "$NODE_REPL_HISTORY", "{~/.ipython,$IPYTHONDIR}/profile_*/history.sqlite"}},
	}},
	{why: "editors' copies of the files that you opened", id: HistoryRule, tools: []credential{
		{tool: "Vim", files: []string{"~/.viminfo", "{~/.vim,$XDG_CACHE_HOME/vim,$XDG_STATE_HOME/vim}/{swap,undo,undodir,backup,viminfo}", "$XDG_STATE_HOME/nvim/{swap,undo,backup,shada}"}},
		{tool: "Emacs", files: []string{"{~/.emacs.d,$XDG_CONFIG_HOME/emacs}/{backups,auto-saves,undo-tree-history}"}},
		{tool: "VS Code", files: []string{"$XDG_CONFIG_HOME/{Code,Code - Insiders,VSCodium,Cursor,Windsurf}/{Backups,User/History}", "~/.{vscode,cursor}-server/data/User/History"}},
		{tool: "JetBrains", files: []string{"$XDG_CACHE_HOME/JetBrains/*/LocalHistory"}},
	}},
}

// publicSSHFiles stay readable in the closed directory.
var publicSSHFiles = []string{".ssh/**/{*.pub,known_hosts*,allowed_signers,authorized_keys}", ".ssh/{config,config.d,conf.d}"}
