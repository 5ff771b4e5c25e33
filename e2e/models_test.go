package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/call"
)

const modelKey = "HUSH-model-key"

// A model stands in for JEV or a chat endpoint, on loopback. Its address is in $NAME_URL and its key in $NAME_API_KEY.
type model struct {
	sync.Mutex
	status int
	answer string
	bodies []string
	// held, while it is locked, keeps every answer back.
	held sync.RWMutex
}

func newModel(s *site, name string) *model {
	m := &model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(s.t, "the key", r.Header.Get("Authorization"), "Bearer "+modelKey)
		body, _ := io.ReadAll(r.Body)
		m.held.RLock()
		defer m.held.RUnlock()
		m.Lock()
		defer m.Unlock()
		m.bodies = append(m.bodies, string(body))
		w.WriteHeader(m.status)
		fmt.Fprint(w, m.answer)
	}))
	s.t.Cleanup(server.Close)
	s.env = append(s.env, name+"_URL="+server.URL+"/HUSH-path", name+"_API_KEY="+modelKey)
	return m
}

func (m *model) answers(status int, body string) *model {
	m.Lock()
	defer m.Unlock()
	m.status, m.answer = status, body
	return m
}

// chooses answers as JEV does.
func (m *model) chooses(choice string, confidence float64) *model {
	probabilities := map[string]float64{"allow": 0.1, "review": 0.1, "deny": 0.1}
	probabilities[choice] = 0.8
	return m.answers(http.StatusOK, fmt.Sprintf(`{"answers":{"agent":{"type":"choice","choice":%q,"confidence":%v,"probabilities":%s}}}`,
		choice, confidence, call.Marshal(probabilities)))
}

// says answers as a chat endpoint does.
func (m *model) says(content object) *model {
	return m.answers(http.StatusOK, fmt.Sprintf(`{"choices":[{"message":{"content":%s}}]}`, call.Marshal(string(call.Marshal(content)))))
}

func (m *model) asked() []string {
	m.Lock()
	defer m.Unlock()
	return m.bodies
}
