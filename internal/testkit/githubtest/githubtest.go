// Package githubtest is a scripted GitHub API on loopback, for one repository.
package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Script is the repository that the server starts with.
type Script struct {
	Repo          string // OWNER/NAME
	Token         string // if set, every request must carry it
	DefaultBranch string // "main" if empty
	Protected     bool
	PageSize      int      // 2 if zero, so that tests turn pages
	Milestones    []string // titles, numbered from 1
	Issues        []Issue
	Pulls         []Pull
}

// Issue is an open issue, or a pull request as the list of issues shows it.
type Issue struct {
	Number      int
	Title, Body string
	Labels      []string
	Milestone   int
	IsPull      bool
}

// Pull is an open pull request.
type Pull struct {
	Number                  int
	Head, Base, Title, Body string
	Draft, FromFork         bool
}

// Server is a running API. Its URL is the base URL; Close stops it.
type Server struct {
	*httptest.Server
	mu     sync.Mutex
	script Script
}

// maxBody is the most characters that GitHub takes in a pull request's description.
const maxBody = 65536

type object = map[string]any

// New starts a server.
func New(script Script) *Server {
	script.DefaultBranch = cmp.Or(script.DefaultBranch, "main")
	script.PageSize = cmp.Or(script.PageSize, 2)
	script.Pulls = slices.Clone(script.Pulls)
	s := &Server{script: script}
	mux := http.NewServeMux()
	repo := "/repos/" + script.Repo
	mux.HandleFunc("GET "+repo, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"default_branch": script.DefaultBranch})
	})
	mux.HandleFunc("GET "+repo+"/branches/{name...}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, object{"protected": script.Protected && r.PathValue("name") == script.DefaultBranch})
	})
	mux.HandleFunc("GET "+repo+"/milestones", s.milestones)
	mux.HandleFunc("GET "+repo+"/issues", s.issues)
	mux.HandleFunc("GET "+repo+"/pulls", s.pulls)
	mux.HandleFunc("POST "+repo+"/pulls", s.create)
	mux.HandleFunc("PATCH "+repo+"/pulls/{number}", s.update)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if script.Token != "" && r.Header.Get("Authorization") != "Bearer "+script.Token {
			reply(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
			return
		}
		mux.ServeHTTP(w, r)
	}))
	return s
}

// Pulls returns the open pull requests as they now are.
func (s *Server) Pulls() []Pull {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.script.Pulls)
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client sees a failure
}

func (s *Server) page(w http.ResponseWriter, r *http.Request, all []object) {
	query := r.URL.Query()
	n, _ := strconv.Atoi(query.Get("page"))
	n = max(n, 1)
	from := min((n-1)*s.script.PageSize, len(all))
	to := min(n*s.script.PageSize, len(all))
	if to < len(all) {
		query.Set("page", strconv.Itoa(n+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	reply(w, http.StatusOK, append([]object{}, all[from:to]...))
}

func (s *Server) milestones(w http.ResponseWriter, r *http.Request) {
	var all []object
	for i, title := range s.script.Milestones {
		all = append(all, object{"number": i + 1, "title": title})
	}
	s.page(w, r, all)
}

func (s *Server) issues(w http.ResponseWriter, r *http.Request) {
	wanted := strings.FieldsFunc(r.FormValue("labels"), func(c rune) bool { return c == ',' })
	milestone := r.FormValue("milestone")
	var all []object
	for _, is := range s.script.Issues {
		otherMilestone := milestone != "" && milestone != strconv.Itoa(is.Milestone)
		lacksLabel := slices.ContainsFunc(wanted, func(l string) bool { return !slices.Contains(is.Labels, l) })
		if otherMilestone || lacksLabel {
			continue
		}
		labels := []object{}
		for _, l := range is.Labels {
			labels = append(labels, object{"name": l})
		}
		o := object{"number": is.Number, "title": is.Title, "body": is.Body, "labels": labels}
		if is.IsPull {
			o["pull_request"] = object{}
		}
		all = append(all, o)
	}
	s.page(w, r, all)
}

func (s *Server) wire(p Pull) object {
	headRepo := 1
	if p.FromFork {
		headRepo = 2
	}
	return object{
		"number": p.Number, "draft": p.Draft,
		"html_url": fmt.Sprintf("https://github.example/%s/pull/%d", s.script.Repo, p.Number),
		"head":     object{"ref": p.Head, "repo": object{"id": headRepo}},
		"base":     object{"ref": p.Base, "repo": object{"id": 1}},
	}
}

// pulls ignores the head filter, so that a client must check what it gets.
func (s *Server) pulls(w http.ResponseWriter, r *http.Request) {
	var all []object
	for _, p := range s.script.Pulls {
		all = append(all, s.wire(p))
	}
	s.page(w, r, all)
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) {
	var p Pull
	err := json.NewDecoder(r.Body).Decode(&p)
	incomplete := p.Head == "" || p.Base == "" || p.Title == ""
	duplicate := slices.ContainsFunc(s.script.Pulls, func(q Pull) bool { return q.Head == p.Head && !q.FromFork })
	if err != nil || incomplete || duplicate || len([]rune(p.Body)) > maxBody {
		reply(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed"})
		return
	}
	p.Number = 1001 + len(s.script.Pulls)
	s.script.Pulls = append(s.script.Pulls, p)
	reply(w, http.StatusCreated, s.wire(p))
}

func (s *Server) update(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(s.script.Pulls, func(p Pull) bool { return strconv.Itoa(p.Number) == r.PathValue("number") })
	if i < 0 {
		reply(w, http.StatusNotFound, object{"message": "Not Found"})
		return
	}
	p := s.script.Pulls[i]
	if json.NewDecoder(r.Body).Decode(&p) != nil || len([]rune(p.Body)) > maxBody {
		reply(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed"})
		return
	}
	s.script.Pulls[i] = p
	reply(w, http.StatusOK, s.wire(p))
}
