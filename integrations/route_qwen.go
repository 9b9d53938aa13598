package integrations

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
)

const qwenOwnSettings = "~/.qwen/settings.json"

// qwenSettings is the part of Qwen Code's settings that says where its requests go.
type qwenSettings struct {
	// Providers lists models, which must be passed on with all their members.
	Providers map[string][]map[string]json.RawMessage `json:"modelProviders"`
	Model     struct{ Name, BaseURL string }
	Security  struct {
		Auth struct{ SelectedType, BaseURL string }
	}
	Env map[string]string
}

func routeQwen(l *Launch) error {
	var project, administrator, settings qwenSettings
	if err := errors.Join(l.readJSONSettings(qwenSystemSettings(l), &administrator), l.readJSONSettings(qwenOwnSettings, &settings)); err != nil {
		return err
	}
	for _, file := range l.projectFiles(".qwen/settings.json") {
		if err := l.readJSONSettings(file, &project); err != nil {
			return err
		}
		if len(project.Providers) > 0 || project.Security.Auth.BaseURL != "" || project.Env["OPENAI_BASE_URL"] != "" {
			return l.setByProject("a provider", file)
		}
	}
	if len(administrator.Providers) > 0 || administrator.Security.Auth.BaseURL != "" {
		return errors.New("its system settings set a provider")
	}
	r := qwenRoutes{l, map[string]string{}}
	if err := r.routeDefault(settings); err != nil {
		return err
	}
	if err := r.routeModels(settings); err != nil {
		return err
	}
	if len(r.byUpstream) == 0 {
		return errors.New("a provider needs its address in OPENAI_BASE_URL or in modelProviders")
	}
	return nil
}

type qwenRoutes struct {
	*Launch
	byUpstream map[string]string
}

// to returns one address for each upstream, since Qwen tells models apart by theirs.
func (r qwenRoutes) to(upstream string) (address string, err error) {
	if address, ok := r.byUpstream[upstream]; ok {
		return address, nil
	}
	if address, err = r.Gateway(upstream); err != nil {
		return "", err
	}
	r.byUpstream[upstream] = address
	// Qwen goes by the address in asking Alibaba's servers to cache its prompts.
	const alias = "DASHSCOPE_PROXY_BASE_URL"
	if parsed, err := url.Parse(upstream); err == nil && strings.HasSuffix(parsed.Hostname(), ".aliyuncs.com") && r.Getenv(alias) == "" || r.Getenv(alias) == upstream {
		r.Setenv(alias, address)
	}
	return address, nil
}

// routeDefault is for a model that modelProviders does not list.
func (r qwenRoutes) routeDefault(settings qwenSettings) error {
	const variable, flag = "OPENAI_BASE_URL", "--openai-base-url"
	upstream, err := r.dotenvVariable(".qwen", variable)
	if given := r.flagValues(flag); len(given) > 0 {
		upstream, err = given[len(given)-1], nil
	}
	upstream, known := r.expand(cmp.Or(upstream, settings.Env[variable], settings.Security.Auth.BaseURL))
	if err != nil || upstream == "" || !known {
		return err
	}
	address, err := r.to(upstream)
	if err != nil {
		return err
	}
	if r.Setenv(variable, address); len(r.takeFlag(flag)) > 0 {
		r.appendArgs(flag + "=" + address)
	}
	return nil
}

// routeModels overrides the user's modelProviders with a copy that has the gateway's addresses.
func (r qwenRoutes) routeModels(settings qwenSettings) error {
	if len(settings.Providers) == 0 {
		return nil
	}
	if chosen, known := r.expand(settings.Model.BaseURL); known && chosen != "" {
		address, err := r.to(chosen)
		if err == nil {
			err = addQwenSettings(r.Launch, map[string]map[string]string{"model": {"baseUrl": address}})
		}
		if err != nil {
			return err
		}
	}
	var others []string
	for _, provider := range slices.Sorted(maps.Keys(settings.Providers)) {
		for _, model := range settings.Providers[provider] {
			if model["imageOnly"] != nil || model["realtimeOnly"] != nil {
				continue
			}
			upstream, known := r.expand(promptText(model["baseUrl"]))
			if !known || upstream == "" {
				others = append(others, promptText(model["id"]))
				continue
			}
			address, err := r.to(upstream)
			if err != nil {
				return err
			}
			model["baseUrl"] = encodeJSON(address, "")
		}
	}
	if len(others) > 0 {
		r.notify("Qwen Code's requests to %s go out unchanged: to be routed, a model needs a baseUrl", fsutil.Printable(strings.Join(others, ", ")))
	}
	r.atExit = append(r.atExit, r.restoreSettings)
	return addQwenSettings(r.Launch, map[string]any{"modelProviders": settings.Providers})
}

// restoreSettings takes the gateway's addresses out of the user's file, in which /model and /auth save them.
func (r qwenRoutes) restoreSettings() error {
	file, err := r.Policy.Open(r.Host.Locate(qwenOwnSettings, r.Env))
	if err != nil {
		return nil // it is gone, or no longer the agent's to read
	}
	defer file.Close()
	saved, err := r.readFile(file.Name())
	restored := string(saved)
	for upstream, address := range r.byUpstream {
		restored = strings.ReplaceAll(restored, quoted(address), quoted(upstream))
	}
	if decision := r.Policy.Check(guard.Write, file.Name()); err != nil || restored == string(saved) || !decision.Allowed && decision.Rule.Effect != guard.Watched {
		return err
	}
	return os.WriteFile(file.Name(), []byte(restored), 0o600)
}
