#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cubin/framework.h"
#include "cubin/names.h"
#include "frameworks/functors.h"
#include "support/check.h"

static void check(char *(*convert)(const char *), const char *given, const char *expected) {
    char *actual = convert(given);
    assert_string_equal(actual, expected);
    free(actual);
}

static void only_mangled_symbols_are_demangled(void **state) {
    (void)state;
    check(ks_name_demangle, "_ZN2at3addIfEEvPT_", "void at::add<float>(float*)");
    check(ks_name_demangle, "__nv_static_22__327206cb_4_s_cu__Z1fv__Z1kPf", "k(float*)");
    const char *const plain[] = {"f", "", "_Z", "_Z99k", "__nv_static_99_k", "__nv_static_"};
    for (size_t at = 0; at < KS_COUNT(plain); at++)
        check(ks_name_demangle, plain[at], plain[at]);
}

static void bare_names_have_no_scope_arguments_or_return_type(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
        {"scale(float*, int)", "scale"},
        {"void cutlass::Kernel2<cutlass_80_simt_sgemm>(cutlass_80_simt_sgemm::Params)", "Kernel2"},
        {"void at::native::(anonymous namespace)::fill<4, std::array<char*, 1ul> >(int)", "fill"},
        {"(anonymous namespace)::step(void (*)(int))", "step"},
        {"void at::each<at::run(at::It&)::{lambda()#1}::operator()() const::{lambda(int)#2}>(int)",
         "each"},
        {"std::enable_if<(3)<(4), void>::type internal::gemvx::kernel<int, true>(int)", "kernel"},
        {"void apply<&(bool operator< <int>(A, A))>(int)", "apply"},
        {"void apply<&A::operator> >(int)", "apply"},
        {"float* pick<float>(float*)", "pick"},
        {"name[abi:cxx11](int)", "name"},
        {"cooperator(int)", "cooperator"},
        {"k(float*)::{lambda(float)#1}::operator()(float) const", "operator()"},
        {"float Add::operator()<float>(float) const", "operator()"},
        {"bool operator< <int>(V<int>, V<int>)", "operator<"},
        {"V::operator>>(int)", "operator>>"},
        {"V::operator->() &&", "operator->"},
        {"V::operator[](int)", "operator[]"},
        {"V<3>::operator unsigned int() const", "operator unsigned int"},
        {"V<3>::~V()", "~V"},
        {"ns::größe(int)", "größe"},
        {"ns::sum<float>", "sum"},
        {"", ""},
        {")", ")"},
        {"()", "()"},
        {">(int)", ">"},
    };
    for (size_t at = 0; at < KS_COUNT(cases); at++)
        check(ks_name_bare, cases[at][0], cases[at][1]);
}

static void a_symbol_too_long_to_demangle_still_has_a_bare_name(void **state) {
    (void)state;
    ks_text text = {0};
    ks_text_printf(&text, "_ZN7cutlass13device_kernelI");
    for (int argument = 0; argument < 400; argument++)
        ks_text_printf(&text, "Li%dE", argument);
    ks_text_printf(&text, "EEvv");
    char *symbol;
    assert_ok(ks_text_finish(&text, &symbol));
    char *demangled = ks_name_demangle(symbol);
    check(ks_name_bare, demangled, "device_kernel");
    check(ks_name_bare, symbol, "device_kernel");
    check(ks_name_bare, "_Z4step5State", "step");
    free(demangled);
    free(symbol);
}

static void operators_keep_their_class_in_a_tree(void **state) {
    (void)state;
    check(ks_name_in_tree, "float ns::Add<int>::operator()<float>(float) const", "Add::operator()");
    check(ks_name_in_tree, "k(float*)::{lambda(float)#1}::operator()(float) const", "lambda");
    check(ks_name_in_tree, "(anonymous namespace)::operator+(V, V)", "operator+");
    check(ks_name_in_tree, "operator+(V, V)", "operator+");
    check(ks_name_in_tree, "ns::operators(int)", "operators");
}

static void kernels_lose_what_their_frameworks_added(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"_helion_matmul", "matmul"},
        {"_helion_", "_helion_"},
        {"one_three_Kt1_A1f32_1l0_Si32_Si32", "one_three"},
        {"no_Kta_parameters_Kt2", "no_Kta_parameters"},
        {"_Kt1_A1f32", "_Kt1_A1f32"},
        {"kernel_cutlass_one_three_tensorptrf32gmemo10241___0", "one_three"},
        {"kernel_cutlass_kernel___main__Gemm_object_at__TiledMMA_0", "kernel"},
        {"kernel_cutlass_hello_12", "hello"},
        {"kernel_cutlass_", "kernel_cutlass_"},
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
    };
    for (size_t at = 0; at < KS_COUNT(cases); at++)
        check(ks_name_of_kernel, cases[at][0], cases[at][1]);
    assert_string_equal(ks_warp_name("func_382b50b48c40cd14_0").start, "lambda");
    assert_true(ks_warp_name("adj_func_382b50b48c40cd14_0").is_backward);
    assert_string_equal(ks_warp_name("func_382b_0").start, "func_382b_0");
}

static char *functor_of(const char *full_name) {
    size_t length;
    const char *start = ks_find_functor(full_name, &length);
    return start ? strndup(start, length) : strdup("");
}

static void generic_kernels_are_known_by_their_functors(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float> >(int)",
         "FillFunctor"},
        {"void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<"
         "at::native::BinaryFunctor<c10::Half, c10::complex<double>, unsigned char, "
         "at::native::binary_internal::MulFunctor<float> > >(int)::{lambda(int)#1}>(int)",
         "MulFunctor"},
        {"void at::native::unrolled_elementwise_kernel<at::native::(anonymous namespace)::"
         "silu_kernel(at::TensorIteratorBase&)::{lambda()#1}::operator()() const>(int)",
         "silu_kernel"},
        {"void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, "
         "at::native::func_wrapper_t<float, at::native::Sum::operator()(int)::{lambda()#1}> > >()",
         "Sum"},
        {"void at::native::(anonymous namespace)::multi_tensor_apply_kernel<TensorListMetadata<2>, "
         "BinaryOpListAlphaFunctor<float, 2, 2, 0>, std::multiplies<float>, float>(float)",
         "multiplies"},
        {"void cutlass::Kernel2<cutlass_80_simt_sgemm>(Params)", "cutlass_80_simt_sgemm"},
        {"void cutlass__5x_cudnn::Kernel<cutlass__5x_cudnn::reduction::ReduceSplitK<4> >(Params)",
         "ReduceSplitK"},
        {"_ZN17cutlass__5x_cudnn6KernelINS_4conv6kernel23ImplicitGemmConvolutionINS1_11thread",
         "ImplicitGemmConvolution"},
        {"_ZN3lib7cutlass7Kernel2INS0_4gemm4GemmILi1EEEEEvv", "Gemm"},
        {"_ZN7cutlass7Kernel2I5sgemmEEvNT_6ParamsE", "sgemm"},
        {"_ZN7cutlass6KernelINS", ""},
        {"_ZN7cutlass6KernelI99cut", ""},
        {"_ZN4mine6KernelIN7cutlass6KernelEEEvv", ""},
        {"void mine::Kernel<cutlass::half_t>(int)", ""},
        {"void my_elementwise_kernel<float, 4u>(Params)", ""},
        {"void reduce_kernel<Sum>(float*)", ""},
        {"elementwise_kernel<c10::", ""},
        {"elementwise_kernel", ""},
    };
    for (size_t at = 0; at < KS_COUNT(cases); at++)
        check(functor_of, cases[at][0], cases[at][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_mangled_symbols_are_demangled),
        cmocka_unit_test(bare_names_have_no_scope_arguments_or_return_type),
        cmocka_unit_test(kernels_lose_what_their_frameworks_added),
        cmocka_unit_test(generic_kernels_are_known_by_their_functors),
        cmocka_unit_test(operators_keep_their_class_in_a_tree),
        cmocka_unit_test(a_symbol_too_long_to_demangle_still_has_a_bare_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
