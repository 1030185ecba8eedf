package secret

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func vaultWith(t *testing.T, root []byte) File {
	t.Helper()
	vault := File(filepath.Join(t.TempDir(), "root.json"))
	if err := vault.Save(t.Context(), root); err != nil {
		t.Fatal(err)
	}
	return vault
}

func seal(t *testing.T, ring *Ring, value string) Box {
	t.Helper()
	box, err := ring.Seal(t.Context(), "mine", []byte(value))
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func TestOnlyTheRightBoxOpens(t *testing.T) {
	ring := NewRing(vaultWith(t, NewRoot()), time.Now)
	box := seal(t, ring, "value")
	if got, err := ring.Open(t.Context(), "mine", box); err != nil || string(got) != "value" {
		t.Fatalf("got %q, %v", got, err)
	}
	foreign := seal(t, NewRing(vaultWith(t, NewRoot()), time.Now), "value")
	for name, c := range map[string]struct {
		purpose string
		box     Box
	}{
		"other purpose":    {"theirs", box},
		"other deployment": {"mine", foreign},
		"cut":              {"mine", box[:len(box)-4]},
		"too short":        {"mine", Box(box.Key() + ".AAAA")},
		"empty":            {"mine", ""},
	} {
		if _, err := ring.Open(t.Context(), c.purpose, c.box); !errors.Is(err, ErrForged) {
			t.Errorf("%s: got %v, want ErrForged", name, err)
		}
	}
}

func TestRotationReachesOtherInstances(t *testing.T) {
	vault, now := vaultWith(t, NewRoot()), time.Now()
	clock := func() time.Time { return now }
	rotating, reading, sealing := NewRing(vault, clock), NewRing(vault, clock), NewRing(vault, clock)
	before := seal(t, reading, "before")
	seal(t, sealing, "warm")
	id, err := rotating.Rotate(t.Context())
	if err != nil || id == before.Key() {
		t.Fatalf("rotated to %q, %v", id, err)
	}
	for want, box := range map[string]Box{"before": before, "after": seal(t, rotating, "after")} {
		if got, err := reading.Open(t.Context(), "mine", box); err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	now = now.Add(sealingAge + time.Second)
	if got := seal(t, sealing, "later").Key(); got != id {
		t.Errorf("sealed with %s, want %s", got, id)
	}
}

func TestBadRootSecretsAreNamedAndNotQuoted(t *testing.T) {
	key := strings.Repeat("s", 40)
	for root, want := range map[string]string{
		key: "not a JSON object",
		`{"format":"2","current":"k1","k1":"` + key + `"}`: "newer Tollgate",
		`{"format":"1","current":"k2","k1":"` + key + `"}`: "current key is missing",
		`{"format":"1","current":"k1","k1":"short"}`:       "fewer than 32",
	} {
		_, err := NewRing(vaultWith(t, []byte(root)), time.Now).Seal(t.Context(), "mine", nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v, want %q", root, err, want)
		}
	}
}

func TestALostVaultIsNoForgery(t *testing.T) {
	vault := vaultWith(t, NewRoot())
	box := seal(t, NewRing(vault, time.Now), "value")
	if err := os.Remove(string(vault)); err != nil {
		t.Fatal(err)
	}
	if _, err := NewRing(vault, time.Now).Open(t.Context(), "mine", box); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want the vault's error", err)
	}
}

// laggingVault shows what it held before its last Save, as Secrets Manager may
// for a moment.
type laggingVault struct {
	File
	shown []byte
}

func (v *laggingVault) Load(ctx context.Context) ([]byte, error) {
	if v.shown != nil {
		return v.shown, nil
	}
	return v.File.Load(ctx)
}

func (v *laggingVault) Save(ctx context.Context, root []byte) (err error) {
	if v.shown, err = v.File.Load(ctx); err != nil {
		return err
	}
	return v.File.Save(ctx, root)
}

func TestAVaultThatLagsLosesNoKey(t *testing.T) {
	vault, now := &laggingVault{File: vaultWith(t, NewRoot())}, time.Now()
	ring := NewRing(vault, func() time.Time { return now })
	old := seal(t, ring, "before").Key()
	id, err := ring.Rotate(t.Context())
	if err != nil || id == old {
		t.Errorf("rotated from %s to %s, %v", old, id, err)
	}
	if current, err := ring.Current(t.Context()); err != nil || current == old {
		t.Errorf("went back to %s, %v", current, err)
	}
	box := seal(t, NewRing(vault.File, time.Now), "between")
	if _, err := ring.Rotate(t.Context()); !errors.Is(err, ErrLagging) {
		t.Errorf("a second rotation gave %v", err)
	}
	if _, err := NewRing(vault.File, time.Now).Open(t.Context(), "mine", box); err != nil {
		t.Errorf("the first rotation's key is lost: %v", err)
	}
	// A secret that stays as it was has been put back on purpose.
	now = now.Add(vaultLag)
	if current, err := ring.Current(t.Context()); err != nil || current != old {
		t.Errorf("holds on to %s, %v", current, err)
	}
}
