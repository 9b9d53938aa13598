package mocknet

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
)

// serveLogin logs the login of any request, and answers those for just enough of GitHub and of an
// npm registry. Any token that ends in "SECRET" is valid.
func serveLogin(w http.ResponseWriter, request *http.Request) (served bool) {
	token := request.Header.Get("Authorization") + request.Header.Get("X-Api-Key") + request.Header.Get("X-Goog-Api-Key")
	if _, password, isBasic := request.BasicAuth(); isBasic {
		token = password
	}
	if token = token[strings.LastIndex(token, " ")+1:]; token != "" {
		log.Printf("login %s %s", request.Host, token)
	}
	var page string
	switch path := request.URL.Path; {
	case path == "/user" || strings.HasSuffix(path, "/-/whoami"):
		page = `{"login":"octo","username":"octo"}`
	case path == "/copilot_internal/user":
		page = `{"login":"octo","chat_enabled":true,"copilot_plan":"individual","endpoints":{"api":"https://api.individual.githubcopilot.com"}}`
	case path == "/models":
		page = `{"data":[{"id":"m","name":"m","vendor":"mock","version":"1","model_picker_enabled":true,"supported_endpoints":["/chat/completions"],"capabilities":` +
			`{"type":"chat","family":"m","limits":{"max_context_window_tokens":128000,"max_prompt_tokens":100000,"max_output_tokens":4096},"supports":{"tool_calls":true,"streaming":true}}}]}`
	case strings.HasSuffix(path, ".git/info/refs"):
		page = strings.Repeat("1", 40) + "\trefs/heads/main"
	case path == "/redirect":
		http.Redirect(w, request, "https://other.test/?"+token, http.StatusFound)
		return true
	default:
		return false
	}
	if !strings.HasSuffix(token, "SECRET") {
		w.Header().Set("WWW-Authenticate", `Basic realm="mock"`)
		page = `{"message":"not logged in"}`
		w.WriteHeader(http.StatusUnauthorized)
	}
	fmt.Fprintln(w, page)
	return true
}

func serveProvider(w http.ResponseWriter, request *http.Request) (served bool) {
	if _, err := os.Stat(Provider); err != nil {
		return false
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "provider"})
	proxy.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", Provider) }}
	proxy.ServeHTTP(w, request)
	return true
}
