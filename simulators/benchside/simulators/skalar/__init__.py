"""A subject making vergence movements, and the two kinds of ADC that sample the tracker."""
