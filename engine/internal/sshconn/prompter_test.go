package sshconn

import (
	"context"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	sh "github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/internal/sshtest"
)

// answering returns options whose operator must be asked for exactly these answers, in order.
func answering(t *testing.T, answers ...string) Options {
	answer := func(question string) (next string) {
		if len(answers) == 0 {
			t.Errorf("an unexpected question: %s", question)
			return ""
		}
		next = answers[0]
		answers = answers[1:]
		return next
	}
	t.Cleanup(func() {
		if len(answers) > 0 {
			t.Errorf("nothing asked for %q", answers)
		}
	})
	return Options{Prompter: NewPrompter(answer, func(question string) bool { return answer(question) == "yes" })}
}

// keylessHost has a Config that names no key.
func keylessHost(t *testing.T, config sshtest.Config) host {
	h := startHost(t, config)
	h.config.IdentityFile = ""
	return h
}

func wantTried(t *testing.T, h host, want ...string) {
	t.Helper()
	if got := h.Tried(); !slices.Equal(got, want) {
		t.Errorf("the server was sent %q, want %q", got, want)
	}
}

func allWork(t *testing.T, pool *Pool, hosts ...host) {
	var calls sync.WaitGroup
	for _, h := range hosts {
		calls.Go(func() {
			if err := tryRun(t, pool.Host(h.config)); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}

func TestATypoReachesOneHostAndThePasswordAll(t *testing.T) {
	hosts := make([]host, 12)
	for i := range hosts {
		hosts[i] = keylessHost(t, sshtest.Config{Password: "right"})
	}
	options := answering(t, "typo", "right")
	allWork(t, newPool(t, options), hosts...)
	allWork(t, newPool(t, options), hosts...)
	var tried []string
	for _, h := range hosts {
		tried = append(tried, h.Tried()...)
	}
	if len(tried) != 2*len(hosts)+1 {
		t.Errorf("the hosts were sent %q", tried)
	}
}

func TestWhoIsSentAnotherHostsPassword(t *testing.T) {
	newHost := func(password string) host { return keylessHost(t, sshtest.Config{Password: password}) }
	first, peer, unverified, otherUser, jump := newHost("1"), newHost("2"), newHost("3"), newHost("4"), newHost("5")
	unverified.config.InsecureIgnoreHostKey = true
	otherUser.config.User = "dev"
	pool := newPool(t, answering(t, "1", "2", "3", "4", "5"))
	for _, h := range []host{first, peer, unverified, otherUser, startHost(t, sshtest.Config{}).via(jump)} {
		works(t, pool.Host(h.config))
	}
	wantTried(t, peer, "1", "2")
	wantTried(t, unverified, "3")
	wantTried(t, otherUser, "4")
	wantTried(t, jump, "5")
}

func TestAGivenPasswordIsTriedOnceAndOnItsOwnHost(t *testing.T) {
	h := keylessHost(t, sshtest.Config{Password: "right"})
	other := keylessHost(t, sshtest.Config{Password: "its own"})
	h.config.Password = "hunter2"
	pool := newPool(t, Options{})
	for range 2 {
		err := tryRun(t, pool.Host(h.config))
		wantError(t, err, nil, "the password was refused")
		if strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
	wantTried(t, h, "hunter2")

	h.config.Password = "right"
	allWork(t, newPool(t, Options{}), h)
	pool = newPool(t, answering(t, "its own"))
	works(t, pool.Host(h.config))
	works(t, pool.Host(other.config))
	wantTried(t, other, "its own")
}

func TestNoAnswerSendsNothingAndIsNotAskedAgain(t *testing.T) {
	h := keylessHost(t, sshtest.Config{Password: "right"})
	pool := newPool(t, answering(t, ""))
	for range 2 {
		wantError(t, tryRun(t, pool.Host(h.config)), nil, "no answer was given")
	}
	wantTried(t, h)
}

func TestACodeIsAskedForEachLogin(t *testing.T) {
	h := keylessHost(t, sshtest.Config{Code: "123456"})
	h.config.Password = "not a code"
	wantError(t, tryRun(t, h.connect(t, Options{})), nil, "no terminal")
	allWork(t, newPool(t, answering(t, "123456", "123456")), h, h)
	wantTried(t, h, "123456", "123456")
}

func TestSudoPassword(t *testing.T) {
	bin := t.TempDir()
	check(t, sshtest.WriteSudo(bin, "touch ran"))
	h := keylessHost(t, sshtest.Config{Password: "touch ran", Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}})
	h.config.Sudo = true
	works(t, h.connect(t, answering(t, "touch ran"))) // the login's

	h.config.Password = "touch ran"
	h.config.SudoPassword = "wrong"
	conn := h.connect(t, Options{})
	for range 2 {
		wantError(t, tryRun(t, conn), nil, "sudo did not accept the password of ops@")
	}
	h.config.SudoPassword = "touch ran\ntouch ran"
	wantError(t, tryRun(t, h.connect(t, Options{})), nil, "line break")
	h.config.SudoPassword = "touch ran\n"
	expect(t, h.connect(t, Options{}), "ls; cat "+sh.Quote(bin)+"/sudo.tried", "touch ran\nwrong\ntouch ran\n")
}

func TestAPasswordReachesNoShellAndNoMessage(t *testing.T) {
	h := sudoHost(t, `shift 3; exec "$@"`) // it asks for none
	h.config.SudoPassword = "touch ran"
	expect(t, h.connect(t, answering(t)), "ls", "")

	h = sudoHost(t, `printf %s "$3" >&2; read -r said; echo "no user has $said" >&2; exit 1`)
	h.config.SudoPassword = "hunter2"
	wantError(t, tryRun(t, h.connect(t, Options{})), nil, "no user has (sensitive)")
}

func TestPassphraseIsAskedOnceAndOnlyIfNeeded(t *testing.T) {
	h, _, private := hostWithKey(t)
	h.config.IdentityFile = encrypt(t, private)
	allWork(t, newPool(t, answering(t, "wrong", "passphrase")), h, h, h)

	other := startHost(t, sshtest.Config{Password: "password"})
	other.config.IdentityFile = h.config.IdentityFile
	works(t, other.connect(t, answering(t, "password")))
}

// encrypt returns a file that holds the key under the passphrase "passphrase".
func encrypt(t *testing.T, private []byte) string {
	raw, err := ssh.ParseRawPrivateKey(private)
	check(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(raw, "", []byte("passphrase"))
	check(t, err)
	return writeFile(t, t.TempDir(), "key", string(pem.EncodeToMemory(block)))
}

func TestUnknownHostKeyIsAskedOnceAndRecorded(t *testing.T) {
	h := startHost(t, sshtest.Config{})
	h.config.KnownHostsFile = writeFile(t, t.TempDir(), "known_hosts", "# no final newline")
	wantError(t, tryRun(t, h.connect(t, answering(t, "no"))), nil, "is unknown", "not yes")
	allWork(t, newPool(t, answering(t, "yes")), h, h, h)
	expect(t, h.connect(t, Options{}), "cat "+sh.Quote(h.config.KnownHostsFile),
		"# no final newline\n"+h.KnownHostsLine()+"\n")
}

func TestChangedHostKeyIsNeverAskedAbout(t *testing.T) {
	other, _ := newKey(t)
	h := keylessHost(t, sshtest.Config{Password: "right"}).knowing(t, "", other)
	h.config.Password = "right"
	wantError(t, tryRun(t, h.connect(t, answering(t))), nil, "has changed")
	wantTried(t, h)
}

func TestAnAcceptedKeyHoldsForItsOwnFiles(t *testing.T) {
	first, _ := newKey(t)
	second, _ := newKey(t)
	i := answering(t).Prompter.begin(t.Context(), time.Hour, "")
	defer i.end(nil)
	meet := func(file string) *verifier {
		v, err := newVerifier(&settings{
			Config:         Config{Address: "node"},
			unknownKey:     acceptKey,
			userKnownHosts: []string{file},
		}, i)
		check(t, err)
		return v
	}
	v := meet(os.DevNull)
	check(t, v.check("", nil, first.PublicKey()))
	if v.known != nil {
		t.Error("the connection keeps all known keys")
	}
	check(t, v.check("", nil, first.PublicKey()))
	wantError(t, v.check("", nil, second.PublicKey()), nil, "has changed")
	wantError(t, meet(os.DevNull).check("", nil, second.PublicKey()), nil, "has changed")
	check(t, meet(filepath.Join(t.TempDir(), "another network")).check("", nil, second.PublicKey()))
}

func TestTimeStandsStillDuringAQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPrompter(func(string) string {
			<-time.After(time.Hour) // of the bubble's clock
			return "answer"
		}, func(string) bool { return false })
		began, late := time.Now(), errors.New("late")
		ctx, cancel := p.WithTimeout(t.Context(), time.Minute, late)
		defer cancel()
		i := p.begin(ctx, time.Second, "")
		_, err := i.oneTime("question")
		check(t, errors.Join(err, i.ctx.Err()))
		i.end(nil)

		<-ctx.Done()
		took := time.Since(began)
		if took != time.Hour+time.Minute ||
			!errors.Is(ctx.Err(), context.DeadlineExceeded) || !errors.Is(context.Cause(ctx), late) {
			t.Errorf("it ended after %s with %v, because %v", took, ctx.Err(), context.Cause(ctx))
		}
	})
}
