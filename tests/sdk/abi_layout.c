/* Where every member of the ABI lies on a 64-bit target. It compiles as C and as C++. A line may be
 * added for a new member, and none may change. */
#include <assert.h>

#include "manifork/abi.h"

#define AT(type, member, offset) \
  static_assert(offsetof(type, member) == (offset), #type "." #member)
#define GROWS_FROM(type, size) static_assert(sizeof(type) >= (size), #type)
#define FIXED_AT(type, size) static_assert(sizeof(type) == (size), #type)

AT(mf_error, row, 0);
AT(mf_error, message, 8);
FIXED_AT(mf_error, 1024);

AT(mf_shape, rank, 0);
AT(mf_shape, extents, 8);
FIXED_AT(mf_shape, 24);

AT(mf_host, struct_size, 0);
AT(mf_host, parallel_sum, 8);
AT(mf_host, random_uniform, 16);
AT(mf_host, random_normal, 24);
GROWS_FROM(mf_host, 32);

AT(mf_option, type, 0);
AT(mf_option, number, 8);
AT(mf_option, text, 16);
FIXED_AT(mf_option, 24);

AT(mf_report, struct_size, 0);
AT(mf_report, self, 8);
AT(mf_report, number, 16);
AT(mf_report, text, 24);
AT(mf_report, array, 32);
AT(mf_report, warn, 40);
GROWS_FROM(mf_report, 48);

AT(mf_context, struct_size, 0);
AT(mf_context, self, 8);
AT(mf_context, host, 16);
AT(mf_context, report, 24);
AT(mf_context, seed, 32);
AT(mf_context, options, 40);
AT(mf_context, option, 48);
AT(mf_context, job, 56);
AT(mf_context, make_manifold, 64);
GROWS_FROM(mf_context, 72);

AT(mf_generator_table, struct_size, 0);
AT(mf_generator_table, create, 8);
AT(mf_generator_table, destroy, 16);
AT(mf_generator_table, generate, 24);
GROWS_FROM(mf_generator_table, 32);

AT(mf_manifold_info, struct_size, 0);
AT(mf_manifold_info, rows_are_points, 4);
AT(mf_manifold_info, size, 8);
AT(mf_manifold_info, dimension, 16);
AT(mf_manifold_info, injectivity_radius, 24);
AT(mf_manifold_info, row, 32);
GROWS_FROM(mf_manifold_info, 56);

AT(mf_manifold_table, struct_size, 0);
AT(mf_manifold_table, create, 8);
AT(mf_manifold_table, destroy, 16);
AT(mf_manifold_table, check, 24);
AT(mf_manifold_table, project, 32);
AT(mf_manifold_table, project_tangent, 40);
AT(mf_manifold_table, inner, 48);
AT(mf_manifold_table, riemannian_gradient, 56);
AT(mf_manifold_table, retract, 64);
AT(mf_manifold_table, random_point, 72);
GROWS_FROM(mf_manifold_table, 80);

AT(mf_interface, table, 0);
AT(mf_interface, self, 8);
FIXED_AT(mf_interface, 16);

AT(mf_manifold, struct_size, 0);
AT(mf_manifold, self, 8);
AT(mf_manifold, name, 16);
AT(mf_manifold, info, 24);
AT(mf_manifold, find, 32);
GROWS_FROM(mf_manifold, 40);

AT(mf_rows, struct_size, 0);
AT(mf_rows, self, 8);
AT(mf_rows, shard, 16);
AT(mf_rows, shard_count, 24);
AT(mf_rows, count, 32);
AT(mf_rows, width, 40);
AT(mf_rows, weights, 48);
AT(mf_rows, total_weight, 56);
AT(mf_rows, read, 64);
AT(mf_rows, label_columns, 72);
AT(mf_rows, labels, 80);
AT(mf_rows, label_counts, 88);
GROWS_FROM(mf_rows, 96);

AT(mf_evaluation, value, 0);
AT(mf_evaluation, mean_curvature, 8);
AT(mf_evaluation, least_curvature, 16);
AT(mf_evaluation, gradient, 24);
AT(mf_evaluation, extra_size, 32);
AT(mf_evaluation, extras, 40);
AT(mf_evaluation, value_noise, 48);
AT(mf_evaluation, settled, 56);
AT(mf_evaluation, has_shortcut, 60);
AT(mf_evaluation, shortcut, 64);
FIXED_AT(mf_evaluation, 72);

AT(mf_loss_table, struct_size, 0);
AT(mf_loss_table, create, 8);
AT(mf_loss_table, destroy, 16);
AT(mf_loss_table, space, 24);
AT(mf_loss_table, prepare, 32);
AT(mf_loss_table, release, 40);
AT(mf_loss_table, evaluate, 48);
GROWS_FROM(mf_loss_table, 56);

AT(mf_model, struct_size, 0);
AT(mf_model, self, 8);
AT(mf_model, put, 16);
AT(mf_model, get, 24);
AT(mf_model, put_table, 32);
GROWS_FROM(mf_model, 40);

AT(mf_shards, struct_size, 0);
AT(mf_shards, self, 8);
AT(mf_shards, count, 16);
AT(mf_shards, rows, 24);
AT(mf_shards, shares, 32);
AT(mf_shards, total_weight, 40);
AT(mf_shards, sum, 48);
AT(mf_shards, gather, 56);
AT(mf_shards, broadcast, 64);
AT(mf_shards, pure_sum, 72);
GROWS_FROM(mf_shards, 80);

AT(mf_objective, struct_size, 0);
AT(mf_objective, user, 8);
AT(mf_objective, space, 16);
AT(mf_objective, evaluate, 24);
AT(mf_objective, precondition, 32);
GROWS_FROM(mf_objective, 40);

AT(mf_solver_settings, struct_size, 0);
AT(mf_solver_settings, solver, 8);
AT(mf_solver_settings, tolerance, 16);
AT(mf_solver_settings, max_steps, 24);
GROWS_FROM(mf_solver_settings, 32);

AT(mf_outcome, state, 0);
AT(mf_outcome, flat, 4);
AT(mf_outcome, message, 8);
FIXED_AT(mf_outcome, 512);

AT(mf_start_table, struct_size, 0);
AT(mf_start_table, summary_size, 8);
AT(mf_start_table, summarise, 16);
AT(mf_start_table, start, 24);
GROWS_FROM(mf_start_table, 32);

AT(mf_completion_table, struct_size, 0);
AT(mf_completion_table, extra_size, 8);
AT(mf_completion_table, complete, 16);
GROWS_FROM(mf_completion_table, 24);

AT(mf_guide_table, struct_size, 0);
AT(mf_guide_table, observe, 8);
AT(mf_guide_table, precondition, 16);
GROWS_FROM(mf_guide_table, 24);

AT(mf_workshop, struct_size, 0);
AT(mf_workshop, self, 8);
AT(mf_workshop, shards, 16);
AT(mf_workshop, label_counts, 24);
AT(mf_workshop, test, 32);
AT(mf_workshop, earlier, 40);
AT(mf_workshop, model, 48);
AT(mf_workshop, shard, 56);
AT(mf_workshop, solve, 64);
AT(mf_workshop, set_estimate, 72);
AT(mf_workshop, minimise, 80);
GROWS_FROM(mf_workshop, 88);

AT(mf_phases_table, struct_size, 0);
AT(mf_phases_table, set_up, 8);
AT(mf_phases_table, tune, 16);
AT(mf_phases_table, finish, 24);
GROWS_FROM(mf_phases_table, 32);

AT(mf_geodesic_table, struct_size, 0);
AT(mf_geodesic_table, exp, 8);
AT(mf_geodesic_table, log, 16);
AT(mf_geodesic_table, distance, 24);
GROWS_FROM(mf_geodesic_table, 32);

AT(mf_inverse_retraction_table, struct_size, 0);
AT(mf_inverse_retraction_table, inverse_retract, 8);
GROWS_FROM(mf_inverse_retraction_table, 16);

AT(mf_basis_table, struct_size, 0);
AT(mf_basis_table, basis, 8);
GROWS_FROM(mf_basis_table, 16);

AT(mf_centroid_table, struct_size, 0);
AT(mf_centroid_table, size, 8);
AT(mf_centroid_table, add, 16);
AT(mf_centroid_table, centre, 24);
GROWS_FROM(mf_centroid_table, 32);

AT(mf_transport_table, struct_size, 0);
AT(mf_transport_table, transport, 8);
GROWS_FROM(mf_transport_table, 16);

AT(mf_layout_table, struct_size, 0);
AT(mf_layout_table, read, 8);
AT(mf_layout_table, write, 16);
GROWS_FROM(mf_layout_table, 24);

AT(mf_embedding_table, struct_size, 0);
AT(mf_embedding_table, size, 8);
AT(mf_embedding_table, embed, 16);
AT(mf_embedding_table, add, 24);
AT(mf_embedding_table, nearest, 32);
AT(mf_embedding_table, pull_back, 40);
GROWS_FROM(mf_embedding_table, 48);

AT(mf_curvature, mean, 0);
AT(mf_curvature, least, 8);
FIXED_AT(mf_curvature, 16);

AT(mf_log_sum_table, struct_size, 0);
AT(mf_log_sum_table, add, 8);
GROWS_FROM(mf_log_sum_table, 16);

AT(mf_space_form_table, struct_size, 0);
AT(mf_space_form_table, sectional_curvature, 8);
GROWS_FROM(mf_space_form_table, 16);

AT(mf_named_table, name, 0);
AT(mf_named_table, table, 8);
FIXED_AT(mf_named_table, 16);

AT(mf_plugin, struct_size, 0);
AT(mf_plugin, abi_version, 4);
AT(mf_plugin, name, 8);
AT(mf_plugin, version, 16);
AT(mf_plugin, table_count, 24);
AT(mf_plugin, tables, 32);
GROWS_FROM(mf_plugin, 40);

AT(mf_method, tempering, 0);
AT(mf_method, combiner, 4);
FIXED_AT(mf_method, 8);

AT(mf_posterior_form, size, 0);
AT(mf_posterior_form, full, 8);
AT(mf_posterior_form, has_prior, 12);
AT(mf_posterior_form, has_regularity, 16);
AT(mf_posterior_form, is_point, 20);
FIXED_AT(mf_posterior_form, 24);

AT(mf_gaussian, mean, 0);
AT(mf_gaussian, matrix, 8);
AT(mf_gaussian, inverted, 16);
FIXED_AT(mf_gaussian, 24);

AT(mf_posterior_table, struct_size, 0);
AT(mf_posterior_table, given_tempering, 8);
AT(mf_posterior_table, begin, 16);
AT(mf_posterior_table, prior, 24);
AT(mf_posterior_table, local, 32);
AT(mf_posterior_table, accept, 40);
AT(mf_posterior_table, reweigh, 48);
GROWS_FROM(mf_posterior_table, 56);

AT(mf_request, struct_size, 0);
AT(mf_request, model, 8);
AT(mf_request, row, 16);
AT(mf_request, rows, 40);
AT(mf_request, given, 48);
AT(mf_request, top, 56);
GROWS_FROM(mf_request, 64);

AT(mf_column, name, 0);
AT(mf_column, kind, 8);
FIXED_AT(mf_column, 16);

AT(mf_predictor_table, struct_size, 0);
AT(mf_predictor_table, create, 8);
AT(mf_predictor_table, destroy, 16);
AT(mf_predictor_table, columns, 24);
AT(mf_predictor_table, task_count, 32);
AT(mf_predictor_table, run, 40);
GROWS_FROM(mf_predictor_table, 48);

AT(mf_file_info, width, 0);
AT(mf_file_info, rows, 8);
FIXED_AT(mf_file_info, 16);

AT(mf_reader_table, struct_size, 0);
AT(mf_reader_table, inspect, 8);
AT(mf_reader_table, read, 16);
GROWS_FROM(mf_reader_table, 24);

AT(mf_frame, point, 0);
AT(mf_frame, basis, 8);
AT(mf_frame, dual, 16);
FIXED_AT(mf_frame, 24);

AT(mf_sandwich, hessian, 0);
AT(mf_sandwich, outer, 8);
AT(mf_sandwich, squared_weight, 16);
FIXED_AT(mf_sandwich, 24);

AT(mf_sandwich_table, struct_size, 0);
AT(mf_sandwich_table, sums, 8);
AT(mf_sandwich_table, likelihood_scale, 16);
GROWS_FROM(mf_sandwich_table, 24);

AT(mf_statistics_table, struct_size, 0);
AT(mf_statistics_table, size, 8);
AT(mf_statistics_table, add, 16);
AT(mf_statistics_table, conclude, 24);
GROWS_FROM(mf_statistics_table, 32);

AT(mf_problem, struct_size, 0);
AT(mf_problem, self, 8);
AT(mf_problem, shards, 16);
AT(mf_problem, space, 24);
AT(mf_problem, tolerance, 32);
AT(mf_problem, pooled_start, 40);
AT(mf_problem, evaluate_pooled, 48);
AT(mf_problem, shard_start, 56);
AT(mf_problem, evaluate_shard, 64);
AT(mf_problem, minimise, 72);
AT(mf_problem, find, 80);
AT(mf_problem, shard, 88);
GROWS_FROM(mf_problem, 96);

AT(mf_strategy_table, struct_size, 0);
AT(mf_strategy_table, run, 8);
GROWS_FROM(mf_strategy_table, 16);
