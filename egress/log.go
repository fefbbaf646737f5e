package egress

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/ascii"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// The decisions in the log.
const (
	allowed = "allowed"
	refused = "refused"
)

const (
	maxNotices  = 20
	maxUnpriced = 10 // a box can name any number of models, which must not crowd out the rest
)

// entry is one line of the log.
type entry struct {
	Version   int            `json:"version"`
	Time      time.Time      `json:"time"`
	Pass      int            `json:"pass"`
	Role      string         `json:"role"`
	Method    string         `json:"method"`
	Host      string         `json:"host,omitempty"`
	Path      string         `json:"path,omitempty"`
	Decision  string         `json:"decision"`
	Reason    string         `json:"reason,omitempty"`
	Status    int            `json:"status,omitempty"`
	Model     string         `json:"model,omitempty"`
	OutputCap int64          `json:"output_cap,omitempty"`
	Tokens    *prices.Tokens `json:"tokens,omitempty"`
	Cost      float64        `json:"cost_usd"`
	Estimated bool           `json:"estimated,omitempty"`
}

func (s *Session) log(e entry) {
	g := s.gateway
	s.mu.Lock()
	s.logged++
	full := s.logged > maxLogLines && e.Tokens == nil
	s.mu.Unlock()
	if g.cfg.Log == nil {
		return
	}
	if full {
		g.notice(fmt.Sprintf(
			"a box made more than %d requests; of the rest, only those sent to the provider are logged", maxLogLines))
		return
	}
	e.Version = 1
	e.Time = time.Now().UTC().Truncate(time.Millisecond)
	e.Pass = s.access.Pass
	e.Role = s.access.Role
	g.output.Lock()
	err := json.NewEncoder(g.cfg.Log).Encode(e)
	g.output.Unlock()
	if err != nil {
		g.notice("the egress log cannot be written: " + err.Error())
	}
}

// reservation is one line of Config.Reservations.
type reservation struct {
	Pass int     `json:"pass"`
	Cost float64 `json:"cost_usd"`
}

func (s *Session) logReserved(amount prices.Money) {
	g := s.gateway
	if g.cfg.Reservations == nil || amount == 0 {
		return
	}
	g.output.Lock()
	defer g.output.Unlock()
	// No cap rests on it: the ledger has the money, and this only says whose it is.
	_ = json.NewEncoder(g.cfg.Reservations).Encode(reservation{s.access.Pass, amount.Dollars()})
}

func (g *Gateway) notice(text string) { g.noticeAmong(maxNotices, text) }

// noticeAmong gives a notice only if it is among the run's first so many.
func (g *Gateway) noticeAmong(first int, text string) {
	g.output.Lock()
	defer g.output.Unlock()
	if g.cfg.OnNotice != nil && !g.noticed[text] && len(g.noticed) < first {
		g.noticed[text] = true
		g.cfg.OnNotice(text)
	}
}

// printable makes text from a box or a provider fit for the log and for an Outcome.
func printable(s string) string { return ascii.Printable(s, 200) }
