package mocknet

import (
	"fmt"
	"log"
	"net/http"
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
