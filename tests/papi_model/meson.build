papi_model_sources = files('actions.c', 'calls.c', 'events.c', 'main.c', 'model.c', 'rules.c',
                           'run.c', 'steps.c', 'turns.c')
test('papi_model', executable('papi_model', papi_model_sources,
                              dependencies: [sde_dep, papi_sets_dep]),
     suite: 'library', timeout: 600)
