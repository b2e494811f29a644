package inspect

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"

	"holdfast/internal/core/fact"
)

// Trail reports whether the trails that cover a region log its write events, and its read events. A trail that cannot
// be read is an error only if the others do not log both.
func (a Account) Trail(ctx context.Context, region string) (writes, reads bool, err error) {
	in := &cloudtrail.DescribeTrailsInput{IncludeShadowTrails: new(true)} // a shadow is a trail from another region
	described, err := cloudtrail.NewFromConfig(a.in(region)).DescribeTrails(ctx, in)
	if err != nil {
		return false, false, err
	}
	var errs []error
	for _, trail := range described.TrailList {
		missesIAM := region == fact.IAMRegion(region) && !aws.ToBool(trail.IncludeGlobalServiceEvents)
		if missesIAM {
			continue
		}
		selectors, err := a.selectorsInForce(ctx, trail)
		errs = append(errs, err)
		if selectors != nil {
			writes = writes || takesManagementEvents(selectors, false)
			reads = reads || takesManagementEvents(selectors, true)
		}
	}
	if writes && reads {
		return true, true, nil
	}
	return writes, reads, errors.Join(errs...)
}

// selectorsInForce returns a trail's event selectors, or nil if the trail is not logging.
func (a Account) selectorsInForce(ctx context.Context, trail types.Trail) (*cloudtrail.GetEventSelectorsOutput, error) {
	home := cloudtrail.NewFromConfig(a.in(aws.ToString(trail.HomeRegion)))
	status, err := home.GetTrailStatus(ctx, &cloudtrail.GetTrailStatusInput{Name: trail.TrailARN})
	if err != nil || !aws.ToBool(status.IsLogging) {
		return nil, err
	}
	return home.GetEventSelectors(ctx, &cloudtrail.GetEventSelectorsInput{TrailName: trail.TrailARN})
}

// takesManagementEvents reports whether selectors take the management events that are, or are not, read-only.
// A trail with no selectors takes them all.
func takesManagementEvents(selectors *cloudtrail.GetEventSelectorsOutput, readOnly bool) bool {
	onlyTheOthers := types.ReadWriteTypeReadOnly
	if readOnly {
		onlyTheOthers = types.ReadWriteTypeWriteOnly
	}
	for _, basic := range selectors.EventSelectors {
		isManagement := basic.IncludeManagementEvents == nil || *basic.IncludeManagementEvents
		if isManagement && basic.ReadWriteType != onlyTheOthers {
			return true
		}
	}
	for _, advanced := range selectors.AdvancedEventSelectors {
		isManagement := requires(advanced, "eventCategory", "Management")
		if isManagement && !requires(advanced, "readOnly", strconv.FormatBool(!readOnly)) {
			return true
		}
	}
	return len(selectors.EventSelectors)+len(selectors.AdvancedEventSelectors) == 0
}

// requires reports whether an advanced selector asks for a field to equal a value.
func requires(selector types.AdvancedEventSelector, field, value string) bool {
	return slices.ContainsFunc(selector.FieldSelectors, func(f types.AdvancedFieldSelector) bool {
		return aws.ToString(f.Field) == field && slices.Contains(f.Equals, value)
	})
}
