// The list of an instructor's files in a published site.

const FORMAT_VERSION = 1;

export interface Course {
  title: string;
  /** Paths relative to the site's directory `course`. */
  files: string[];
}

export async function fetchCourse(): Promise<Course> {
  const response = await fetch("course.json");
  if (!response.ok) throw new Error(`course.json: HTTP status ${response.status}`);
  const course = (await response.json()) as Course & { format: number };
  if (course.format !== FORMAT_VERSION)
    throw new Error(`course.json has format ${course.format}; expected ${FORMAT_VERSION}`);
  return course;
}

export function getCourseFileUrl(path: string): string {
  return `course/${path.split("/").map(encodeURIComponent).join("/")}`;
}
