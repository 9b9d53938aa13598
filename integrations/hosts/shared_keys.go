package hosts

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
	"ackit/integrations"
)

// providerKeys are the model providers' keys, for the hosts that can use any provider.
var providerKeys = []string{
	"{ANTHROPIC,OPENAI,GEMINI,GOOGLE,GOOGLE_GENERATIVE_AI,DEEPSEEK,MOONSHOT,KIMI,DASHSCOPE,OPENROUTER,AZURE_OPENAI,AI_GATEWAY}_API_KEY",
	"{GROQ,XAI,MISTRAL,CEREBRAS,ZAI,MINIMAX,TOGETHER,FIREWORKS,OPENCODE,KILO,CLINE}_API_KEY",
	"ANTHROPIC_{AUTH,OAUTH}_TOKEN", "AWS_BEARER_TOKEN_BEDROCK",
}

// A cloud account's login opens far more than its models, so a host keeps one only if it is set up
// to use that cloud.
var (
	awsLogin    = []string{"AWS_*"}
	googleLogin = []string{"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"}
	azureLogin  = []string{"AZURE_CLIENT_{SECRET,CERTIFICATE_PASSWORD}"}
)

// keepChosenLogins keeps the login of each provider that the arguments, or the user's own
// settings, name as "bedrock", or in a model's name such as "bedrock/claude".
func keepChosenLogins(files ...string) func(*integrations.Launch, *guard.Agent) {
	return func(l *integrations.Launch, agent *guard.Agent) {
		text := " " + strings.Join(l.Args, " ") + " "
		for _, file := range files {
			text += string(readOwnFile(l, file))
		}
		for _, provider := range []struct {
			name  string
			login []string
		}{
			{`(amazon-)?bedrock`, awsLogin},
			{`(google-)?vertex([-_]?ai)?(-anthropic)?`, googleLogin},
			{`huggingface`, []string{"HF_TOKEN"}},
		} {
			if regexp.MustCompile(`"` + provider.name + `"|["' =]` + provider.name + `/|provider[ =:]+` + provider.name).MatchString(text) {
				agent.Needs = slices.Concat(agent.Needs, provider.login)
			}
		}
	}
}

// readOwnFile reads one of the user's own files before there is a policy. It is empty on any error,
// which the host will report.
func readOwnFile(l *integrations.Launch, path string) []byte {
	content, _ := fsutil.ReadFile(l.Host.Locate(path, l.Env), 1<<20)
	return fsutil.Decode(content)
}

// readOwnJSON is readOwnFile for JSON. Members that the file lacks keep their values.
func readOwnJSON(l *integrations.Launch, path string, into any) {
	if content, err := jsonc.Standardize(readOwnFile(l, path)); err == nil {
		_ = json.Unmarshal(content, into)
	}
}
