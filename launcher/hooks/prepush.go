package hooks

import (
	"context"
	"errors"
	"io"
	"os"

	"ackit/guard"
	"ackit/integrations/teamhooks"
	"ackit/launcher/config"
	"ackit/launcher/control"
)

// PrePush is git's pre-push hook, which lists the refs on stdin. An error stops the push.
func PrePush(ctx context.Context, remote, url string, stdin io.Reader, stderr io.Writer) error {
	refs, err := teamhooks.ReadRefs(stdin)
	if err != nil {
		return err
	}
	policy, err := config.Options{}.InForce(ctx)
	if errors.Is(err, guard.ErrNoWorkspace) {
		return nil
	} else if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	return teamRunner(policy, control.InSession(ctx)).RunPrePush(ctx, dir, teamhooks.Push{Remote: remote, URL: url, Refs: refs}, stderr)
}
