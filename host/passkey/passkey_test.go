package passkey

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/testpasskey"
)

const origin = "http://localhost:7000"

var approval = Decision{[]byte("request one"), "approve"}

// A scene is ana, enrolled, with a challenge open for approval.
type scene struct {
	*Ceremonies
	holder    Holder
	device    testpasskey.Authenticator
	decision  Decision
	challenge string
}

func newScene(t *testing.T) *scene {
	s := &scene{Ceremonies: NewCeremonies(), holder: Holder{Name: "ana", Origin: origin}, device: testpasskey.New("localhost", origin), decision: approval}
	invitation, err := s.Invite(s.holder)
	if err != nil {
		t.Fatal(err)
	}
	key, err := s.Enrol(s.holder, s.device.Create(invitation.Challenge.String()))
	if err != nil || key.String() != s.device.Line() {
		t.Fatalf("enrolled %v, %v", key, err)
	}
	if _, err := s.Ask(s.holder, approval); !errors.Is(err, ErrRefused) {
		t.Fatalf("enrolment alone made a key count: %v", err)
	}
	s.holder.Keys = []Key{key}
	options, err := s.Ask(s.holder, approval)
	if err != nil || options.UserVerification != "required" || options.RelyingPartyID != "localhost" || len(options.AllowedCredentials) != 1 {
		t.Fatalf("asked %+v, %v", options, err)
	}
	s.challenge = options.Challenge.String()
	return s
}

func TestAnAssertionIsGoodOnce(t *testing.T) {
	s := newScene(t)
	assertion := s.device.Get(s.challenge)
	var accepted atomic.Int32
	var racers sync.WaitGroup
	for range 16 {
		racers.Go(func() {
			if id, err := s.Verify(s.holder, approval, assertion); err == nil && id == s.device.CredentialID() {
				accepted.Add(1)
			}
		})
	}
	if racers.Wait(); accepted.Load() != 1 {
		t.Errorf("it was accepted %d times", accepted.Load())
	}
}

func TestRefusedAssertions(t *testing.T) {
	stranger := testpasskey.New("localhost", origin)
	for name, c := range map[string]struct {
		spoil func(*scene)
		want  string
	}{
		"another request":  {func(s *scene) { s.decision.Request = []byte("request two") }, "another request"},
		"another decision": {func(s *scene) { s.decision.Action = "grant" }, "another request, decision"},
		"another reviewer": {func(s *scene) { s.holder.Name = "bo" }, "or reviewer"},
		"another's key":    {func(s *scene) { s.device = stranger }, "not one that the config lists"},
		"a borrowed id":    {func(s *scene) { id := s.device.ID; s.device = stranger; s.device.ID = id }, "signature"},
		"a removed key":    {func(s *scene) { s.holder.Keys = nil }, "not one that the config lists"},
		"no verification":  {func(s *scene) { s.device.Flags = testpasskey.Present }, "User verification"},
		"no presence":      {func(s *scene) { s.device.Flags = testpasskey.Verified }, "User presence"},
		"odd backup flags": {func(s *scene) { s.device.Flags |= backedUp }, "backed up"},
		"another port":     {func(s *scene) { s.device.Origin = "http://localhost:7001" }, "origin"},
		"another party":    {func(s *scene) { s.device.Host = "example.com" }, "RP Hash"},
		"a frame":          {func(s *scene) { s.device.CrossOrigin = true }, "cross origin"},
		"an address":       {func(s *scene) { s.holder.Origin = "http://127.0.0.1:7000" }, "at localhost"},
		"an own challenge": {func(s *scene) { s.challenge = encoding.EncodeToString(approval.Request) }, "unknown"},
		"too late":         {func(*scene) { time.Sleep(life) }, "too old"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newScene(t)
				c.spoil(s)
				id, err := s.Verify(s.holder, s.decision, s.device.Get(s.challenge))
				if id != "" || !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %q, %v; want a refusal with %q", id, err, c.want)
				}
			})
		})
	}
}

func TestRefusedEnrolments(t *testing.T) {
	for want, spoil := range map[string]func(*scene){
		"User verification": func(s *scene) { s.device.Flags = testpasskey.Present },
		"origin":            func(s *scene) { s.device.Origin = "https://example.com" },
		"RP Hash":           func(s *scene) { s.device.Host = "example.com" },
		"backed up":         func(s *scene) { s.device.Flags |= backedUp },
		"or reviewer":       func(s *scene) { s.holder.Name = "bo" },
	} {
		s := newScene(t)
		invitation, _ := s.Invite(s.holder)
		spoil(s)
		if _, err := s.Enrol(s.holder, s.device.Create(invitation.Challenge.String())); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want a refusal with %q", err, want)
		}
	}
}

const eligible, backedUp = 0x08, 0x10

func TestASyncedKeyIsAccepted(t *testing.T) {
	s := newScene(t)
	s.device.Flags |= eligible | backedUp
	if _, err := s.Verify(s.holder, approval, s.device.Get(s.challenge)); err != nil {
		t.Error(err)
	}
}

func TestAKeyMustNameAnAlgorithmThatWasAskedFor(t *testing.T) {
	const rs256, withSHA1 = "\x39\x01\x00", "\x39\xff\xfe"
	for algorithm, good := range map[string]bool{rs256: true, withSHA1: false} {
		public := "\xa4\x01\x03\x03" + algorithm + "\x20\x59\x01\x00" + strings.Repeat("\xff", 256) + "\x21\x43\x01\x00\x01"
		if _, err := ParseKey(Key{"localhost", "AAAA", public}.String()); (err == nil) != good {
			t.Errorf("%x: %v", algorithm, err)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	f.Add(testpasskey.New("localhost", origin).Line())
	f.Add("localhost AAAA AAAA")
	f.Fuzz(func(t *testing.T, line string) {
		if key, err := ParseKey(line); err == nil {
			if again, err := ParseKey(key.String()); again != key {
				t.Errorf("%q came back as %q, %v", key, again, err)
			}
		}
	})
}
