package main

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"

	"ackit/internal/mocknet"
)

func init() { scriptPrograms["serve-git"] = serveGit }

// serveGit has the mock hosts serve the repositories in a directory. Those whose names start with
// "private" need a password that ends in "SECRET".
func serveGit() {
	git, err := exec.LookPath("git")
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("unix", mocknet.Provider)
	if err != nil {
		log.Fatal(err)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + os.Args[1], "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=user"}}
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); strings.HasPrefix(request.URL.Path, "/private") && !strings.HasSuffix(password, "SECRET") {
			w.Header().Set("WWW-Authenticate", `Basic realm="mock"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(request.Body) // CGI takes no chunks
		request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, request)
	})))
}
