from featsel_core import GeneticSelector


def fit_selector(X, y, estimator=None, *, fit_params=None, **parameters):
    selector = GeneticSelector(estimator, **{"random_state": 0, "n_jobs": 1} | parameters)
    return selector.fit(X, y, **fit_params or {})


def select_indices(X, y, **parameters):
    return fit_selector(X, y, **parameters).get_support(indices=True).tolist()


def list_individuals(fitted):
    return [subset for generation in fitted.history_ for subset in generation.population]


def list_children(fitted):
    return [child for generation in fitted.history_ for child in generation.children]
