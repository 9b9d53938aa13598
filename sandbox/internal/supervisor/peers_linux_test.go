package supervisor

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAQuestionDoesNotEndAnAnnouncement(t *testing.T) {
	log, err := os.Create(t.TempDir() + "/log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p := joinPeers(log)
	for range 200 {
		done, answered := p.announce(), make(chan bool, 1)
		go func() { answered <- p.has("fact") }()
		for range 100 {
			held := unix.Flock_t{Type: unix.F_RDLCK}
			if err := unix.FcntlFlock(log.Fd(), unix.F_OFD_GETLK, &held); err != nil || held.Type != unix.F_WRLCK {
				t.Fatalf("another supervisor would not wait: %+v, %v", held, err)
			}
		}
		p.set("fact", true)
		done()
		if !<-answered {
			t.Fatal("the question did not wait")
		}
		p.set("fact", false)
	}
}
