package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/host"
)

const key = "KEY-55d1"

// A standIn speaks JEV's wire format on loopback.
type standIn struct {
	sync.Mutex
	choice     string
	confidence float64
	asked      []string
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	s.Lock()
	defer s.Unlock()
	body := value(io.ReadAll(req.Body))
	var q struct {
		Questions struct{ Agent struct{ Criteria fields } }
	}
	if s.asked = append(s.asked, string(body)); json.Unmarshal(body, &q) != nil || req.Header.Get("Authorization") != "Bearer "+key {
		http.Error(w, "no", http.StatusBadRequest)
		return
	}
	probabilities := q.Questions.Agent.Criteria
	for option := range probabilities {
		probabilities[option] = 0.3
	}
	fmt.Fprint(w, text(fields{"answers": fields{"agent": fields{"type": "choice", "choice": s.choice, "confidence": s.confidence, "probabilities": probabilities}}}))
}

// will sets the next answers, and returns the questions since the last time.
func (s *standIn) will(choice string, confidence float64) (asked []string) {
	s.Lock()
	defer s.Unlock()
	asked, s.asked, s.choice, s.confidence = s.asked, nil, choice, confidence
	return asked
}

func TestAKeyBringsInJEVOnce(t *testing.T) {
	t.Setenv("JEV_API_KEY", " "+key+"\n")
	if chooser() != (host.JEV{Key: key}) {
		t.Errorf("the chooser is a %T", chooser())
	}
	h := home(filepath.Join(t.TempDir(), "new"))
	for _, withJEV := range []bool{false, true, true, false} {
		value(0, h.furnish(withJEV))
	}
	if config := string(value(os.ReadFile(h.config()))); config != firstConfig+secondOpinion+jevSettings {
		t.Errorf("the config is %s", config)
	}
}

func TestJEVRoutesAndOnlyTightensAndSeesOnlyTheProjection(t *testing.T) {
	jev := new(standIn)
	server := httptest.NewServer(jev)
	defer server.Close()
	t.Setenv("JEV_API_KEY", key)
	r := newRig(t, newAgent(host.JEV{Key: key, URL: server.URL}, nil), secondOpinion+jevSettings+fmt.Sprintf("url = %q\n", server.URL))

	jev.will("tea", 0.7)
	if got := value(try[answer](r.client, "jev_decide", fields{"task": "a drink", "options": []string{"coffee", "tea"}})); got.Decision != "tea" || got.Confidence != 0.7 {
		t.Errorf("JEV's choice came back as %v", got)
	}
	if _, err := try[any](r.client, "agent_run", fields{"task": "简历"}); err == nil || err.Error() != errProvider.Error() {
		t.Errorf("a choice that was not offered gave %v", err)
	}

	for i, c := range []struct {
		choice               string
		confidence           float64
		step, run, decidedBy string
	}{
		{"allow", 0.5, success, completed, "jev"},
		{"allow", 0.49, approvalRequired, approvalRequired, "confidence"},
		{"review", 0.9, approvalRequired, approvalRequired, "jev"},
		{"deny", 0.9, blocked, completed, "jev"},
		{"maybe", 0, toolError, failed, "jev"},
	} {
		jev.will(c.choice, c.confidence)
		path := fmt.Sprint("file", i)
		shown, _ := r.act(1, action("write_file", fields{"path": path, "content": marker}))
		_, err := os.Stat(filepath.Join(r.root, path))
		if step := shown.Steps[0]; step.ExecutionStatus != c.step || shown.Status != c.run || (err == nil) != (c.step == success) ||
			step.PolicyResult.Status != "pass" || step.Decision.Source != c.decidedBy || step.Decision.Confidence != c.confidence {
			t.Errorf("%v gave %s", c, text(shown))
		}
		asked := jev.will("allow", 1)
		if all := fmt.Sprint(asked); len(asked) != 1 || !strings.Contains(all, path) || !strings.Contains(all, fmt.Sprintf(`content\":%d`, len(marker))) ||
			strings.Contains(all, marker) || strings.Contains(all, "DESCRIBED") {
			t.Errorf("JEV was asked %s", all)
		}
	}

	shown, _ := r.act(2, action("read_file", fields{"path": "../x"}), action("write_file", fields{"path": "README.md", "content": marker}))
	if expect(t, shown, blocked, approvalRequired, approvalRequired); len(jev.will("", 0)) > 0 {
		t.Error("JEV was asked about a call that the rules did not allow")
	}
	value(0, filepath.WalkDir(string(r.home), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if stored, _ := os.ReadFile(path); bytes.Contains(stored, []byte(marker)) || bytes.Contains(stored, []byte(key)) {
				t.Errorf("%s has the marker or the key", path)
			}
		}
		return err
	}))
}
