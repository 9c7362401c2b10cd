// The page's own addresses. They are fragments, so any of them survives a reload.

export const HOME = "#/";
export const PEOPLE = "#/people";
export const jobLink = (id) => `#/jobs/${id}`;
export const compareLink = (first, second) => `#/compare/${first}/${second}`;

export const HOME_PATTERN = /^(?:#\/?)?$/;
export const PEOPLE_PATTERN = /^#\/people$/;
export const JOB_PATTERN = /^#\/jobs\/([0-9a-f]{32})$/;
export const COMPARE_PATTERN = /^#\/compare\/([0-9a-f]{32})\/([0-9a-f]{32})$/;

export const go = (link) => location.assign(link);
