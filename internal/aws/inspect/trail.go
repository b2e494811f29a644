package inspect

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"

	"holdfast/internal/cli/doctor"
)

// Trails lists the trails that are logging in a region. With an error, it still returns those that it could read.
func (a Account) Trails(ctx context.Context, region string) ([]doctor.Trail, error) {
	in := &cloudtrail.DescribeTrailsInput{IncludeShadowTrails: new(true)} // a shadow is a trail from another region
	described, err := cloudtrail.NewFromConfig(a.in(region)).DescribeTrails(ctx, in)
	if err != nil {
		return nil, err
	}
	var trails []doctor.Trail
	var errs []error
	for _, trail := range described.TrailList {
		coversRegion := aws.ToBool(trail.IsMultiRegionTrail) || aws.ToString(trail.HomeRegion) == region
		if !coversRegion {
			continue
		}
		selectors, err := a.selectorsInForce(ctx, trail)
		errs = append(errs, err)
		if selectors != nil {
			trails = append(trails, doctor.Trail{
				GlobalEvents: aws.ToBool(trail.IncludeGlobalServiceEvents), Selectors: asAdvanced(selectors),
				OfOrganization: aws.ToBool(trail.IsOrganizationTrail),
			})
		}
	}
	return trails, errors.Join(errs...)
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

// asAdvanced gives a trail's selectors in the advanced form, which can say all that the basic one can. A trail that has
// neither takes every management event.
func asAdvanced(trail *cloudtrail.GetEventSelectorsOutput) []doctor.Selector {
	var selectors []doctor.Selector
	for _, basic := range trail.EventSelectors {
		selectors = append(selectors, fromBasic(basic))
	}
	for _, advanced := range trail.AdvancedEventSelectors {
		selectors = append(selectors, fromAdvanced(advanced))
	}
	if len(selectors) == 0 {
		return []doctor.Selector{fromBasic(types.EventSelector{})}
	}
	return selectors
}

func fromBasic(basic types.EventSelector) doctor.Selector {
	category := doctor.Management
	if basic.IncludeManagementEvents != nil && !*basic.IncludeManagementEvents {
		category = "Data"
	}
	readOnly := map[types.ReadWriteType][]string{
		types.ReadWriteTypeReadOnly:  {"true"},
		types.ReadWriteTypeWriteOnly: {"false"},
	}[basic.ReadWriteType]
	return doctor.Selector{
		{Field: doctor.CategoryField, Equals: []string{category}},
		{Field: doctor.ReadOnlyField, Equals: readOnly},
		{Field: doctor.SourceField, NotEquals: basic.ExcludeManagementEventSources},
	}
}

func fromAdvanced(advanced types.AdvancedEventSelector) doctor.Selector {
	var selector doctor.Selector
	for _, f := range advanced.FieldSelectors {
		selector = append(selector, doctor.Condition{
			Field:  aws.ToString(f.Field),
			Equals: f.Equals, StartsWith: f.StartsWith, EndsWith: f.EndsWith,
			NotEquals: f.NotEquals, NotStartsWith: f.NotStartsWith, NotEndsWith: f.NotEndsWith,
		})
	}
	return selector
}
