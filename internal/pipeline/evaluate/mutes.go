package evaluate

import (
	"context"

	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// withStoredMutes returns the settings with the table's mutes after their own. It reads those once, and is called only
// where there is a finding, so an evaluation that finds nothing makes no request for them.
func (ev *evaluation) withStoredMutes() *settings.Settings {
	if ev.muting != nil {
		return ev.muting
	}
	stored := store.Try(ev.source, func(ctx context.Context) ([]store.Mute, error) { return ev.Store.Mutes(ctx, ev.now) })
	ev.muting = store.WithMutes(ev.Settings, stored)
	return ev.muting
}
