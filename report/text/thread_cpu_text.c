#include "report/text/thread_cpu_text.h"

#include <sys/param.h>

#include "analysis/jvm_metrics.h"
#include "core/format.h"
#include "report/text/paragraph.h"

#define MAX_THREADS 10

static int compare_growth(const void *first, const void *second)
{
	double a = series_range_growth(*(const struct series_range *)first),
	       b = series_range_growth(*(const struct series_range *)second);
	return (a < b) - (a > b);
}

int thread_cpu_text_append(const struct view *view, struct buffer *out, struct error *err)
{
	const struct model *model = &view->model;
	size_t count = (size_t)model->threads.count + 1;
	AUTO_FREE struct series_range *threads = calloc(count, sizeof *threads);
	if (!threads)
		return error_no_memory(err);
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&model->points, i)); i++)
		if (point->metric == METRIC_THREAD_CPU && point->thread < count &&
		    view_has_point(view, point) && view_has_thread(view, point->thread))
			series_range_extend(&threads[point->thread], point);
	qsort(threads, count, sizeof *threads, compare_growth);

	double window_ns =
		(double)MIN(view->filter.to_ns, model->duration_ns) - (double)view->filter.from_ns;
	for (size_t i = 0; i < MIN(count, MAX_THREADS) && series_range_growth(threads[i]) > 0;
	     i++) {
		if (!i)
			buffer_append_text(out, "\nTHREADS BY CPU (share of one core)\n");
		double cpu_ns = series_range_growth(threads[i]);
		struct paragraph line =
			paragraph_begin(out, "  %6s  %8s  ", format_percent(cpu_ns, window_ns).text,
					format_time(cpu_ns).text);
		paragraph_add(
			&line, "%s",
			model_text(model, model_thread(model, threads[i].first->thread)->name));
		paragraph_end(&line);
	}
	return 0;
}
