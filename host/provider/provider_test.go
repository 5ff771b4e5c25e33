package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	key     = "HUSH-key-0123"
	goodJEV = `{"answers":{"agent":{"type":"choice","choice":"b","confidence":0.874,"probabilities":{"a":0.1,"b":0.6,"c":0.2},"more":1}},"usage":{}}`
)

var abc = []string{"a", "b", "c"}

func chatReply(content string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"role":"assistant","content":%s}}]}`, call.Marshal(content))
}

// A service is one of the two kinds of provider, with an answer that chooses "b".
type service struct {
	at   func(url string) Chooser
	good string
}

var services = map[string]service{
	"jev":  {func(url string) Chooser { return JEV{URL: url, Key: " " + key + "\n"} }, goodJEV},
	"chat": {func(url string) Chooser { return Chat{URL: url, Key: key, Model: "m"} }, chatReply(`{"choice":"b","confidence":0.874,"reason":"because"}`)},
}

// serve returns the address of a local server, with a secret in it, and the count of its requests.
func serve(t *testing.T, handle func(n int64, w http.ResponseWriter, r *http.Request)) (string, *atomic.Int64) {
	asked := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(asked.Add(1), w, r) }))
	t.Cleanup(server.Close)
	return server.URL + "/HUSH-path", asked
}

func answering(t *testing.T, body string) string {
	url, _ := serve(t, func(_ int64, w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	return url
}

func expectFailure(t *testing.T, choice Choice, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || choice != (Choice{}) {
		t.Errorf("got %+v and %v, want an error with %q", choice, err, want)
	} else if strings.Contains(err.Error(), "HUSH") || strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("the error quotes a secret: %v", err)
	}
}

func TestWhatIsSent(t *testing.T) {
	for name, want := range map[string]struct{ path, body, reason string }{
		"jev": {"/HUSH-path", `{"model":"jev-latest","questions":{"agent":{"criteria":{"a":"a","b":"b","c":"c"},` +
			`"instructions":"Pick the option that fits the state best.","type":"choice"}},"state":"the task"}`, "JEV chose b with 87% confidence, ahead of c"},
		"chat": {"/HUSH-path/chat/completions", `{"messages":[{"content":` + string(call.Marshal(chooseInstructions)) + `,"role":"system"},` +
			`{"content":"{\"options\":[\"a\",\"b\",\"c\"],\"task\":\"the task\"}","role":"user"}],` +
			`"model":"m","response_format":{"type":"json_object"},"temperature":0}`, "because"},
	} {
		url, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got := fmt.Sprint(r.Method, r.URL.Path, r.Header["Authorization"], r.Header["Content-Type"], string(body))
			if want := "POST" + want.path + "[Bearer " + key + "] [application/json]" + want.body; got != want {
				t.Errorf("%s sent\n%s, want\n%s", name, got, want)
			}
			fmt.Fprint(w, services[name].good)
		})
		if choice, err := Choose(t.Context(), services[name].at(url), "the task", abc); err != nil || choice != (Choice{"b", 0.874, want.reason}) {
			t.Errorf("%s: %+v, %v", name, choice, err)
		}
	}
}

func TestAQuestionIsCheckedBeforeItIsSent(t *testing.T) {
	url, asked := serve(t, func(int64, http.ResponseWriter, *http.Request) {})
	many := make([]string, 256)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	for want, q := range map[string]Question{
		"task is blank": {Task: " \n", Options: abc}, "0 options": {Task: "t"}, "256 options": {Task: "t", Options: many},
		"option is blank": {Task: "t", Options: []string{"a", " "}}, "twice": {Task: "t", Options: []string{"a", "b", "a"}},
		"over 128 KiB": {Task: strings.Repeat("x", maxTaskBytes+1), Options: abc},
	} {
		choice, err := Choose(t.Context(), JEV{URL: url, Key: key}, q.Task, q.Options)
		if expectFailure(t, choice, err, want); !errors.Is(err, ErrQuestion) {
			t.Errorf("%v is not an ErrQuestion", err)
		}
	}
	choice, err := Choose(t.Context(), JEV{URL: url, Key: " "}, "t", many[:255])
	if expectFailure(t, choice, err, "key for JEV is blank"); asked.Load() != 0 {
		t.Error("a request was sent")
	}
}

func TestBadAnswersFromJEV(t *testing.T) {
	for _, c := range [][3]string{
		{goodJEV, "", "shape"}, {goodJEV, "<html>" + key, "shape"}, {goodJEV, "[]", "shape"}, {goodJEV, "null", "shape"}, {goodJEV, goodJEV + "x", "shape"},
		{goodJEV, goodJEV[:40], "shape"}, {`"agent"`, `"Agent"`, "shape"}, {`"type":"choice"`, `"type":"score"`, "shape"},
		{`"choice":"b"`, `"choice":"a","choice":"b"`, "shape"}, {`"choice":"b"`, `"choice":1`, "shape"},
		{`0.874`, `null`, "shape"}, {`0.874`, `"0.9"`, "shape"}, {`0.874`, `1e999`, "shape"}, {`"confidence":0.874,`, ``, "shape"},
		{`0.874`, `1.01`, "confidence is not from 0 to 1"}, {`0.874`, `-0.1`, "confidence is not from 0 to 1"},
		{`"choice":"b"`, `"choice":"` + key + `"`, "not offered"}, {`"choice":"b"`, `"choice":"B"`, "not offered"},
		{`"a":0.1,`, ``, "not those of the options"}, {`"a":0.1`, `"d":0.1`, "not those of the options"},
		{`"a":0.1`, `"a":0.1,"d":0`, "not those of the options"}, {`"a":0.1`, `"a":null`, "not those of the options"},
		{`"a":0.1`, `"a":-0.1`, "not from 0 to 1"}, {`"b":0.6`, `"b":1.6`, "not from 0 to 1"}, {`"c":0.2`, `"c":0.61`, "likeliest"},
	} {
		choice, err := Choose(t.Context(), services["jev"].at(answering(t, strings.Replace(goodJEV, c[0], c[1], 1))), "t", abc)
		expectFailure(t, choice, err, c[2])
	}
	tie := strings.Replace(goodJEV, `"a":0.1`, `"a":0.6`, 1)
	if choice, err := Choose(t.Context(), services["jev"].at(answering(t, tie)), "t", abc); choice.Option != "b" {
		t.Errorf("a tie, with a sum over 1, gives %v", err)
	}
}

func TestBadAnswersFromAChat(t *testing.T) {
	for body, want := range map[string]string{
		`{"choices":[]}`: "shape", `{"choices":[{"message":{"content":null}}]}`: "shape", `{"error":"` + key + `"}`: "shape",
		chatReply("I choose b"): "shape", chatReply(`{"choice":"b"}`): "shape", chatReply(`{"choice":"a","choice":"b","confidence":1}`): "shape",
		chatReply(`{"choice":"d","confidence":1}`): "not offered", chatReply(`{"choice":"b","confidence":90}`): "not from 0 to 1",
	} {
		choice, err := Choose(t.Context(), services["chat"].at(answering(t, body)), "t", abc)
		expectFailure(t, choice, err, want)
	}
	echo := chatReply(`{"choice":"b","confidence":1,"reason":"you sent \u0048` + key[1:] + `"}`)
	if choice, _ := Choose(t.Context(), services["chat"].at(answering(t, echo)), "t", abc); choice.Reason != "you sent [redacted]" {
		t.Errorf("the reason is %q", choice.Reason)
	}
}

func TestServersThatMisbehave(t *testing.T) {
	elsewhere, followed := serve(t, func(int64, http.ResponseWriter, *http.Request) {})
	status := func(code int, retryAfter string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.Header().Set("Location", elsewhere)
			http.Error(w, "bad key "+key, code)
		}
	}
	stall := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not see the client leave
		<-r.Context().Done()
	}
	for name, c := range map[string]struct {
		handle http.HandlerFunc
		want   string
	}{
		"refusing":            {status(401, ""), "401 Unauthorized"},
		"broken":              {status(500, "1"), "500 Internal"},
		"redirecting":         {status(307, ""), "307 Temporary Redirect"},
		"moved":               {status(302, ""), "302 Found"},
		"busy for too long":   {status(429, "3600"), "429 Too Many Requests"},
		"busy for ever":       {status(529, "99999999999999999999"), "529"},
		"busy until tomorrow": {status(529, time.Now().Add(24*time.Hour).UTC().Format(http.TimeFormat)), "529"},
		"slow":                {stall, "no answer came in time"},
		"slow in the body": {func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, "{")
			_ = http.NewResponseController(w).Flush()
			stall(w, r)
		}, "no answer came in time"},
		"hanging up": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "connection"},
		"endless": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat(" ", 1<<16))
			}
		}, "over 1 MiB"},
	} {
		for kind, service := range services {
			t.Run(kind+" "+name, func(t *testing.T) {
				t.Parallel()
				patience := time.Minute
				if strings.HasPrefix(name, "slow") {
					patience = 100 * time.Millisecond
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				url, asked := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) { c.handle(w, r) })
				choice, err := Choose(ctx, service.at(url), "t", abc)
				if expectFailure(t, choice, err, c.want); asked.Load() > 1 || followed.Load() > 0 {
					t.Errorf("it was asked %d times, and %d redirects were followed", asked.Load(), followed.Load())
				}
			})
		}
	}
}

func TestABusyServiceIsAskedAgainWhenItSays(t *testing.T) {
	for kind, service := range services {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			times := make(chan time.Time, 3)
			url, _ := serve(t, func(n int64, w http.ResponseWriter, _ *http.Request) {
				switch times <- time.Now(); n {
				case 1:
					w.WriteHeader(529)
				case 2:
					w.Header().Set("Retry-After", "1")
					w.WriteHeader(http.StatusTooManyRequests)
				default:
					fmt.Fprint(w, service.good)
				}
			})
			if choice, err := Choose(t.Context(), service.at(url), "t", abc); choice.Option != "b" {
				t.Fatal(err)
			}
			if first, second, third := <-times, <-times, <-times; second.Sub(first) < 100*time.Millisecond || third.Sub(second) < time.Second {
				t.Errorf("it waited %v, and then %v", second.Sub(first), third.Sub(second))
			}
		})
	}
}

func TestAChooserOfTheProgramIsHeldToItsOptions(t *testing.T) {
	for want, choose := range map[string]ChooserFunc{
		"not offered": func(_ context.Context, q Question) (Choice, error) {
			q.Options[0] = "d"
			return Choice{Option: "d"}, nil
		},
		"confidence": func(context.Context, Question) (Choice, error) {
			return Choice{Option: "a", Confidence: math.NaN()}, nil
		},
	} {
		choice, err := Choose(t.Context(), choose, "t", abc)
		expectFailure(t, choice, err, want)
	}
}

func FuzzJEVAnswer(f *testing.F) {
	f.Add(jsontree.MustParse(goodJEV).Get("answers", "agent").Raw())
	f.Add([]byte(`{"type":"choice","choice":"a","confidence":0,"probabilities":{"a":null}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var answer *jevAnswer
		if json.Unmarshal(text, &answer) != nil {
			return
		}
		choice, err := Choose(t.Context(), ChooserFunc(func(context.Context, Question) (Choice, error) { return answer.choice(abc) }), "t", abc)
		likelier := func(option string) bool { return *answer.Probabilities[option] > *answer.Probabilities[choice.Option] }
		if err == nil && (!slices.Contains(abc, choice.Option) || slices.ContainsFunc(abc, likelier)) {
			t.Errorf("%s gives %+v", text, choice)
		}
	})
}
